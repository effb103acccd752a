// The editor, which is CodeMirror.

import { indentWithTab } from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { python } from "@codemirror/lang-python";
import { indentUnit, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, Prec } from "@codemirror/state";
import { keymap } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";
import { byId, form } from "../dom.js";
import { languageOf } from "../examples.js";
/** @import { Workspace } from "../workspace.js" */

export class Editor {
  #workspace;
  #view = new EditorView({ parent: byId("editor") });
  /** Whose text is on show, and in which language. Undo must not bring one's text into another's place. @type {unknown[]} */
  #source = [];
  #isUpdating = false;

  /** @param {Workspace} workspace */
  constructor(workspace) {
    this.#workspace = workspace;
    workspace.views.push(() => this.#update());
  }

  /** Underlines the line of an exception, or none. @param {number | null} number @param {string} message */
  mark(number, message) {
    const { state } = this.#view;
    const line = number === null ? null : this.#line(number);
    const diagnostics = line ? [{ from: line.to - line.text.trimStart().length, to: line.to, severity: /** @type {const} */ ("error"), message }] : [];
    this.#view.dispatch(setDiagnostics(state, diagnostics), { effects: line ? EditorView.scrollIntoView(line.from, { y: "nearest", yMargin: 60 }) : [] });
  }

  /** @param {number} number */
  goTo(number) {
    this.#view.dispatch({ selection: { anchor: this.#line(number).to }, scrollIntoView: true });
    this.#view.focus();
  }

  /** @param {number} number */
  #line(number) {
    const { doc } = this.#view.state;
    return doc.line(Math.max(1, Math.min(number, doc.lines)));
  }

  #update() {
    const { draft, visit } = this.#workspace;
    const source = [visit?.draft ? visit : null, languageOf(draft.name)];
    const { state } = this.#view;
    this.#isUpdating = true;
    if (source.some((part, place) => part !== this.#source[place])) {
      this.#view.setState(EditorState.create({ doc: draft.code, extensions: this.#extensions(languageOf(draft.name)) }));
    } else if (!state.doc.eq(state.toText(draft.code))) {
      this.#view.dispatch({ changes: { from: 0, to: state.doc.length, insert: draft.code } });
    }
    this.#isUpdating = false;
    this.#source = source;
  }

  /** @param {string} language */
  #extensions(language) {
    return [
      basicSetup,
      language === "python" ? [python(), indentUnit.of("    ")] : javascript(),
      // By classes, so that the style sheet can colour it for both themes.
      syntaxHighlighting(classHighlighter),
      lintGutter(),
      EditorView.lineWrapping,
      Prec.high(keymap.of([{ key: "Mod-Enter", run: () => (form.requestSubmit(), true) }])),
      keymap.of([indentWithTab]),
      EditorView.contentAttributes.of({ "aria-label": "The protocol's code" }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (docChanged && !this.#isUpdating) this.#workspace.edit({ name: this.#workspace.draft.name, code: state.doc.toString() });
      }),
    ];
  }
}
