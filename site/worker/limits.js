// What a tab can be asked to hold.

/** The most memory of the lab's module. Past it the module stops, where a browser might end the whole tab. */
export const MOST_MEMORY_BYTES = 1536 * 2 ** 20;
/** The most that is kept of what a command and its programs print. */
export const MOST_OUTPUT_CHARS = 200_000;
