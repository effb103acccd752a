// What outlasts a reload. Each copy of the site on a host has keys of its own.

/** @param {"localStorage" | "sessionStorage"} kind */
function storage(kind) {
  /** @param {string} name */
  const keyOf = (name) => `hustings ${new URL(".", location.href).pathname} ${name}`;
  // A browser may be set to refuse any storage, and has only so much room.
  return {
    /** @param {string} name @returns {any} */
    get(name) {
      try {
        return JSON.parse(window[kind].getItem(keyOf(name)) ?? "null");
      } catch {
        return null;
      }
    },

    /** Says whether it was kept. @param {string} name @param {unknown} value */
    set(name, value) {
      try {
        window[kind].setItem(keyOf(name), JSON.stringify(value));
        return true;
      } catch {
        return false;
      }
    },
  };
}

export const lasting = storage("localStorage");
export const forThisTab = storage("sessionStorage");
