// The side panel's tabs.

import {element} from './dom.js';

const tabs = () => [...element('tabs').querySelectorAll('button')];

export const shownTab = () => (tabs().find(tab => tab.ariaSelected === 'true')?.id ?? '').replace('-tab', '');

/** @param {string} name */
export function showTab(name) {
    for (const tab of tabs()) {
        const panel = tab.getAttribute('aria-controls') ?? '';
        const chosen = panel === `${name}-panel`;
        tab.setAttribute('aria-selected', String(chosen));
        tab.tabIndex = chosen ? 0 : -1;
        element(panel).hidden = !chosen;
    }
    element(`${name}-panel`).dispatchEvent(new Event('shown'));
}

export function startTabs() {
    tabs().forEach((tab, index, all) => {
        tab.addEventListener('click', () => showTab(tab.id.replace('-tab', '')));
        tab.addEventListener('keydown', ({key, defaultPrevented}) => {
            const step = Number(key === 'ArrowRight') - Number(key === 'ArrowLeft');
            const next = all[(index + step + all.length) % all.length];
            if (step && !defaultPrevented) {
                next.focus();
                next.click();
            }
        });
    });
    showTab('world');
}
