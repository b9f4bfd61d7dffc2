// The dialogs that choose which objects have tabs, and which metrics a table shows.
import { h } from './dom.js';
import { openDialog } from './overlays.js';
import { summary } from './recording.js';
import { go, setOptions, state } from './state.js';
import { button } from './widgets.js';

/**
 * @param {string} title @param {{name: string, about: string, disabled?: boolean}[]} choices
 * @param {string[]} chosen @param {(names: string[] | null) => void} apply null for the defaults
 */
function choose(title, choices, chosen, apply) {
  const boxes = choices.map(({ name, disabled }) =>
    h('input', {
      type: 'checkbox',
      value: name,
      'aria-label': name,
      checked: chosen.includes(name),
      disabled: disabled && !chosen.includes(name),
    }),
  );
  /** @param {boolean} checked */
  const checkAll = (checked) =>
    boxes.forEach((box) => {
      box.checked = checked && !box.disabled;
    });
  const list = h(
    'div',
    'choices',
    choices.map(({ name, about, disabled }, index) =>
      h(
        'label',
        { title: about },
        boxes[index],
        h('span', disabled ? 'clip faint' : 'clip', name),
        h('span', 'clip faint', about),
      ),
    ),
  );
  const shortcuts = h(
    'div',
    'row',
    button('All', () => checkAll(true)),
    button('None', () => checkAll(false)),
    h('span', 'faint', 'With none chosen, the defaults return.'),
  );
  openDialog(title, [list, shortcuts], {
    text: 'Apply',
    run() {
      const names = boxes.filter((box) => box.checked).map((box) => box.value);
      apply(names.length ? names : null);
      return true;
    },
  });
}

/** @param {string[]} shown */
export function chooseTabs(shown) {
  const choices = summary.objects.map(({ name, summary: about, expression }) => ({
    name,
    about: about || expression,
  }));
  choose('Objects with a tab', choices, shown, (objects) => go({ objects }));
}

/** @param {string[]} shown @param {boolean} offersInclusive */
export function chooseMetrics(shown, offersInclusive) {
  const choices = summary.metrics.flatMap(({ name, meaning, recorded, additive }) => [
    { name, about: recorded ? meaning : 'not recorded', disabled: !recorded },
    ...(offersInclusive && additive && recorded
      ? [{ name: `i.${name}`, about: `${name}, callees included` }]
      : []),
  ]);
  for (const name of shown) {
    if (!choices.some((choice) => choice.name === name)) choices.push({ name, about: '' });
  }
  choose('Metrics', choices, shown, (names) => {
    // Those already shown keep their places.
    const ordered = names && [
      ...new Set([...shown.filter((name) => names.includes(name)), ...names]),
    ];
    const { sort, reverse } = state.options;
    const keepsOrder = sort === 'name' || ordered?.includes(sort);
    setOptions({
      metrics: ordered?.join(','),
      page: null,
      sort: keepsOrder ? sort : null,
      reverse: keepsOrder ? reverse : null,
    });
  });
}
