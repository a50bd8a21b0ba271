// Blank space with which a text could push its end out of sight.

const BLANKS = /[\s\u2800]{4,}/g;
const MAX_LINES = 3;
const MAX_RUN = 80;

/**
 * Puts a count in the place of each long run of it.
 * @param {string} text
 */
export function squeeze(text) {
  return text.replace(BLANKS, (run) =>
    run.length > MAX_RUN || run.split("\n").length > MAX_LINES + 1
      ? ` ⟨${run.length} blanks⟩ `
      : run,
  );
}
