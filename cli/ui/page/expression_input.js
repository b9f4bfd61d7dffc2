// A field for an expression, which the server checks as it is typed.
import { ask, messageOf } from './api.js';
import { fill, h } from './dom.js';

const PAUSE_MILLISECONDS = 200;

/**
 * @param {string} label @param {string} placeholder
 * @param {(text: string) => string} [expressionOf] the part of the text to check
 */
export function expressionInput(label, placeholder, expressionOf = (text) => text) {
  const input = h('input', {
    type: 'text',
    class: 'mono',
    'aria-label': label,
    placeholder,
    spellcheck: 'false',
    autocomplete: 'off',
  });
  const verdict = h('pre', { class: 'verdict', role: 'alert', hidden: true });
  let timer = 0;

  /** @param {string | null} mistake @param {string[]} [warnings] */
  function show(mistake, warnings = []) {
    // The caret shows the place.
    fill(verdict, (mistake ?? warnings.join('\n')).replace(/^<expression>:\d+:\d+: /gm, ''));
    verdict.hidden = !verdict.textContent;
    input.setAttribute('aria-invalid', String(mistake !== null));
  }

  /** Whether it compiles, and is still what the field holds. */
  async function check() {
    window.clearTimeout(timer);
    const text = input.value;
    const expression = expressionOf(text);
    if (!expression.trim()) {
      show(null);
      return Boolean(text.trim());
    }
    const answer = await ask('check', { expression }).catch((error) => ({
      mistake: messageOf(error),
    }));
    if (input.value !== text) return false;
    show(answer.mistake, answer.warnings);
    return answer.mistake === null;
  }

  input.addEventListener('input', () => {
    window.clearTimeout(timer);
    timer = window.setTimeout(check, PAUSE_MILLISECONDS);
  });
  return { element: h('div', 'expression', input, verdict), input, check, show };
}
