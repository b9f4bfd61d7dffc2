// The dialog that defines a new object.
import { messageOf } from './api.js';
import { define, rcLines } from './definitions.js';
import { fill, h } from './dom.js';
import { expressionInput } from './expression_input.js';
import { copy, openDialog } from './overlays.js';
import { findObject, summary } from './recording.js';
import { button } from './widgets.js';

/** @param {string} name */
function remarkOnName(name) {
  if (name && !/^[A-Za-z_]\w*$/.test(name)) {
    return 'A name has only letters, digits and _, and starts with no digit.';
  }
  const existing = findObject(name);
  const token = summary.tokens.find((each) => each.name === name.toUpperCase());
  return [
    existing && `This replaces ${existing.name} (${existing.origin}).`,
    token &&
      `${token.name} is a token, and a clause will still mean the token: there, write OBJECT(${name}).`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function openDefineDialog() {
  const name = h('input', {
    type: 'text',
    class: 'mono',
    'aria-label': 'Name',
    placeholder: 'such as Bank',
    required: true,
    spellcheck: 'false',
    autocomplete: 'off',
  });
  const expression = expressionInput('Expression', 'such as (VADDR & 0xc0) >> 6');
  expression.input.required = true;
  const remark = h('p', { class: 'verdict', role: 'alert', hidden: true });
  const line = h('pre', 'copyable spacer');
  const copier = button('Copy rc line', () => copy(line.textContent ?? ''));

  function update() {
    const [given, text] = [name.value.trim(), expression.input.value.trim()];
    fill(remark, remarkOnName(given));
    remark.hidden = !remark.textContent;
    fill(line, rcLines(given || 'NAME', text || 'EXPRESSION'));
    copier.disabled = !given || !text;
  }

  /** @param {string} word */
  function insert(word) {
    const { input } = expression;
    input.setRangeText(word, input.selectionStart ?? 0, input.selectionEnd ?? 0, 'end');
    input.focus();
    input.dispatchEvent(new Event('input'));
  }

  name.addEventListener('input', update);
  expression.input.addEventListener('input', update);
  update();
  openDialog(
    'New object',
    [
      h(
        'p',
        'faint',
        'Events for which the expression has the same value share a row. ' +
          'The object lasts until mobj ui stops; put its line in .er.rc to keep it.',
      ),
      h('div', 'entry', 'Name', name, remark),
      h('div', 'entry', 'Expression', expression.element),
      h(
        'div',
        'tokens',
        summary.tokens.map((token) =>
          button(token.name, () => insert(token.name), {
            class: 'quiet',
            title: token.description,
            tabindex: -1,
          }),
        ),
      ),
      h('div', 'row', line, copier),
    ],
    {
      text: 'Define',
      async run() {
        const mistake = await define(name.value.trim(), expression.input.value.trim()).catch(
          messageOf,
        );
        expression.show(mistake);
        return mistake === null;
      },
    },
  );
}
