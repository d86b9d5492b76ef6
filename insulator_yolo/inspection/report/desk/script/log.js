// Which of the reviewers' actions stand. decisions/log.py states the rules, and a test holds the two together.

/** Words on these are no decision on their subject. */
const NO_DECISION = ["drawn", "defect", "apart", "best", "severity", "place", "crew_note", "state"];

export class Log {
  /** @type {Map<string, Action>} */
  actions = new Map();
  /** @type {Map<string, Action[]>} */
  #bySubject = new Map();

  /**
   * @param {Action} action
   * @returns Whether it is new.
   */
  add(action) {
    if (this.actions.has(action.id)) return false;
    this.actions.set(action.id, action);
    const others = this.#bySubject.get(action.subject);
    if (others) others.push(action);
    else this.#bySubject.set(action.subject, [action]);
    return true;
  }

  /**
   * Lists every action on a subject, earliest first.
   * @param {Subject} subject
   */
  about({ ids }) {
    /** @type {Action[]} */
    let actions = [];
    for (const id of ids) actions = actions.concat(this.#bySubject.get(id) ?? []);
    return actions.sort(inOrder);
  }

  /**
   * Lists each author's last word on one field, whether or not it stands, earliest first.
   * @param {Subject} subject
   * @param {string} field
   */
  lastWords(subject, field) {
    const words = this.about(subject).filter((action) => action.field === field);
    if (words.length < 2) return words;
    return [...new Map(words.map((word) => [word.author, word])).values()].sort(inOrder);
  }

  /**
   * Lists the words that stand, earliest first.
   * @param {Subject} subject
   * @param {string} field
   */
  standing(subject, field) {
    const lastWords = this.lastWords(subject, field);
    const isOverruled = (/** @type {Action} */ word) => lastWords.some((other) => other.overrules.includes(word.id));
    const words = lastWords.filter((word) => word.value !== null && !isOverruled(word));
    const unsigned = words.findIndex((word) => !word.author);
    return words.slice(Math.min(unsigned + 1, words.length - 1));
  }

  /**
   * Gives the latest value that stands, or null.
   * @param {Subject} subject
   * @param {string} field
   */
  value(subject, field) {
    return this.standing(subject, field).at(-1)?.value ?? null;
  }

  /**
   * @param {Subject} subject
   * @returns {string} confirmed, rejected, disputed or unreviewed.
   */
  review(subject) {
    const verdicts = this.#values(subject, "verdict");
    if (verdicts.length === 1 && verdicts[0] === "rejected") return "rejected";
    if (verdicts.length > 1 || this.#values(subject, "class").length > 1) return "disputed";
    return verdicts[0] ?? "unreviewed";
  }

  /**
   * Tells whether any word on a subject stands. Drawing it is no such word, and nor is one on its defect.
   * @param {Subject} subject
   */
  isDecided(subject) {
    return this.about(subject).some(
      ({ field }) => !NO_DECISION.includes(field) && this.standing(subject, field).length,
    );
  }

  /**
   * @param {Subject} subject
   * @param {string} field
   */
  #values(subject, field) {
    const values = this.standing(subject, field).map((word) => word.value);
    return values.filter((value, i) => values.indexOf(value) === i);
  }
}

/**
 * @param {Action} a
 * @param {Action} b
 */
function inOrder(a, b) {
  if (a.time !== b.time) return a.time < b.time ? -1 : 1;
  return a.id < b.id ? -1 : 1;
}
