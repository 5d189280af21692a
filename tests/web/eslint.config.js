// ESLint's settings for the inspector and its tests. Paths are from the top of the repository.

import js from '@eslint/js';
import globals from 'globals';

const asMarkup = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'srcdoc'];

export default [
    js.configs.recommended,
    {
        languageOptions: {ecmaVersion: 2022, globals: globals.browser},
        rules: {
            curly: 'error',
            eqeqeq: 'error',
            'max-len': ['error', {code: 120}],
            'max-lines': ['error', 400],
            'max-lines-per-function': ['error', 60],
            'no-eval': 'error',
            'no-implied-eval': 'error',
            'no-new-func': 'error',
            'no-restricted-properties': [
                'error',
                ...asMarkup.map(property => ({property, message: 'Names from users stay text.'})),
            ],
            'no-var': 'error',
            'prefer-const': 'error',
        },
    },
    {files: ['tests/web/**'], languageOptions: {globals: globals.node}},
];
