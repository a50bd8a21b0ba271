// Work that is repeated while its view is shown and its tab is not hidden.

/**
 * Ends after so long, or sooner if the signal aborts.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function sleep(ms, signal) {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, signal.aborted ? 0 : ms);

    function wake() {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    }

    signal.addEventListener("abort", wake);
  });
}

/**
 * Runs a task now, and again so long after each end; never twice at once.
 * @param {AbortSignal} signal
 * @param {number} every In ms; with 0 it runs again only when it is asked to.
 * @param {() => unknown} task It deals with its own errors.
 * @returns {() => Promise<void>} Runs it again, and ends when that run has.
 */
export function poll(signal, every, task) {
  let last = Promise.resolve();
  let [timer, queued] = [0, false];

  async function run() {
    queued = false;
    clearTimeout(timer);

    if (signal.aborted) {
      return;
    }

    try {
      await task();
    } catch (error) {
      if (!signal.aborted) {
        reportError(error);
      }
    }

    timer = every && setTimeout(tick, every);
  }

  function refresh() {
    if (!queued) {
      queued = true;
      last = last.then(run);
    }

    return last;
  }

  function tick() {
    if (every && !document.hidden) {
      refresh();
    }
  }

  document.addEventListener("visibilitychange", tick, { signal });
  refresh();

  return refresh;
}
