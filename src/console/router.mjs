// Mounts the view that the URL names.

import { h, update } from "./lib/dom.mjs";
import { currentRoute, href } from "./lib/url.mjs";
import { pageHeader } from "./parts/page.mjs";
import { empty, failed, loading } from "./parts/states.mjs";
import { match } from "./routes.mjs";

/** @typedef {import("./lib/url.mjs").Route} Route */

const RESTORE_MS = 2000;
const UNFETCHED =
  "This view could not be fetched. Try again when the gateway is back.";

/** @type {Map<string, Promise<unknown>>} */
const sheets = new Map();

/** @param {string} name */
function loadStyle(name) {
  if (!sheets.has(name)) {
    const link = h("link", { rel: "stylesheet" });

    link.href = `console/views/${name}`;
    document.head.append(link);

    sheets.set(
      name,
      new Promise((resolve, reject) => {
        link.onload = resolve;
        link.onerror = reject;
      }),
    );
  }

  return sheets.get(name);
}

/**
 * @param {HTMLElement} root
 * @param {Route} route
 * @param {AbortSignal} signal
 */
async function mount(root, route, signal) {
  const row = match(route);

  if (!row) {
    const home = h(
      "a",
      { class: "button", href: href([]) },
      "Go to the overview",
    );

    update(
      root,
      pageHeader({ title: "No such page" }),
      empty("The console has no view at this address", null, home),
    );
    return;
  }

  const [, load, ...styles] = row;

  update(root, loading());

  try {
    const [view] = await Promise.all([load(), ...styles.map(loadStyle)]).catch(
      () => {
        throw new Error(UNFETCHED);
      },
    );

    signal.throwIfAborted();
    update(root);
    await view.mount(root, route, signal);
  } catch (error) {
    // A browser does not ask twice for a module that failed to load.
    update(
      root,
      failed(error, () => location.reload()),
    );
  }
}

/**
 * Scrolls to where the user left the view, as soon as it has grown so long.
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
function restoreScroll(root, signal) {
  const top = history.state?.top ?? 0;
  const observer = new ResizeObserver(() => {
    scrollTo(0, top);

    if (scrollY >= top - 1) {
      observer.disconnect();
    }
  });

  observer.observe(root);
  AbortSignal.any([signal, AbortSignal.timeout(RESTORE_MS)]).onabort = () =>
    observer.disconnect();
}

/**
 * @param {HTMLElement} main
 * @param {AbortSignal} signal
 * @param {(route: Route) => void} onRoute
 */
export function startRouter(main, signal, onRoute) {
  let view = new AbortController();

  function leave() {
    view.abort();
    document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  }

  /** @param {Event} [navigation] */
  function show(navigation) {
    const [route, root] = [currentRoute(), h("div", { class: "view" })];

    leave();
    view = new AbortController();
    document.title = "Mesh console";

    main.replaceChildren(root);
    onRoute(route);
    mount(root, route, view.signal);

    if (navigation) {
      main.focus({ preventScroll: true });
      restoreScroll(root, view.signal);
    }
  }

  // A click is the last moment at which the view's own entry is current.
  addEventListener("click", () => history.replaceState({ top: scrollY }, ""), {
    signal,
    capture: true,
  });
  addEventListener("hashchange", show, { signal });
  signal.addEventListener("abort", leave);
  show();
}
