"""Prints the public interface, one fact a line: describe.py SCRATCH_FOLDER.

The facts are each constant, each struct's size, each member's type and offset, each function, and each
name that the client library beside $FARFIELD exports. The C compiler supplies the numbers.
"""

import glob
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator

FOLDERS = ["common/include", "protocol/client/include", "server/include"]

# A line of output: its text, and a C expression for the number that ends it.
Fact = tuple[str, str | None]


def members(body: str) -> Iterator[tuple[str, str]]:
    """Each member's name and declaration. `float x, y;` is two."""
    for declaration in body.replace(" FAR_LOG_FORMAT", "").split(";")[:-1]:
        declaration = declaration.strip()
        if function := re.search(r"\(\*(\w+)\)", declaration):
            yield function[1], declaration
            continue
        first, *others = declaration.split(", ")
        base, first = first.rsplit(" ", 1)
        for one in [first, *others]:
            yield re.findall(r"\w+", one)[0], f"{base} {one}"


def facts(header: str) -> Iterator[Fact]:
    header = re.sub(r"//.*", "", header)
    for name in re.findall(r"#define (FAR_\w+) +\w+ *\n", header):
        if not name.endswith("_VERSION"):
            yield f"{name} =", name
    header = " ".join(re.sub(r"^#(.*\\\n)*.*", "", header, flags=re.MULTILINE).split())
    for alias in re.findall(r"typedef [\w ]+;", header):
        yield alias, None
    for enum, body in re.findall(r"enum (\w+) \{(.*?)\}", header):
        for name in re.findall(r"FAR_\w+", body):
            yield f"{enum}: {name} =", name
    for struct, body in re.findall(r"struct (\w+) \{(.*?)\}", header):
        yield f"{struct}: size", f"sizeof({struct})"
        for name, declaration in members(body):
            yield f"{struct}: {declaration} at", f"offsetof({struct}, {name})"
    for function in re.findall(r"FAR_API (.*?;)", header):
        yield function, None


def main(scratch: str) -> None:
    headers = sorted(path for folder in FOLDERS for path in glob.glob(f"{folder}/farfield/*.h"))
    program = [f'#include "{os.path.abspath(path)}"' for path in headers]
    program += ["#include <stdio.h>", "int main(void) {"]
    for path in headers:
        with open(path, encoding="utf-8") as header:
            for text, number in facts(header.read()):
                line = json.dumps(f"{text} %llu\n" if number else f"{text}\n")
                program.append(f"printf({line}{f', (unsigned long long){number}' if number else ''});")
    printer = os.path.join(scratch, "describe")
    subprocess.run(["cc", *(f"-I{folder}" for folder in FOLDERS), "-xc", "-", "-o", printer],
                   input="\n".join([*program, "}"]), text=True, check=True)
    subprocess.run([printer], check=True)
    library = os.path.join(os.path.dirname(os.environ["FARFIELD"]), "libfarfield-client.so")
    for symbol in subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True).split():
        # A sanitizer adds names of its own.
        if not symbol.startswith("_"):
            print("exports", symbol)


if __name__ == "__main__":
    main(sys.argv[1])
