// The data that page.py writes into the page, and the shapes that the modules share.

/** Left, top, right and bottom, in the photo's full-size upright pixels. */
type Corners = [number, number, number, number];
/** The centre's x and y, length, thickness, and the angle in radians clockwise from level. */
type Turned = [number, number, number, number, number];
type Point = [number, number];
type Kind = "finding" | "string";

/** Whatever an action may be about. It has several ids if several runs found it, and new actions use the first. */
interface Subject {
  ids: string[];
}

interface Action {
  id: string;
  subject: string;
  field: string;
  // biome-ignore lint/suspicious/noExplicitAny: each field has its own type, which reading.py checks
  value: any;
  author: string;
  time: string;
  overrules: string[];
}

/** A defect that the model saw, perhaps below the threshold. */
interface Hint {
  name: string;
  corners: Corners;
  score: number;
}

/** A finding or string as it was found or drawn. The log says what has become of it. */
interface Item extends Subject, Hint {
  kind: Kind;
  view: View;
  /** What its stored picture shows. */
  region: Turned;
  /** That picture's name, if it is not the first id. Null if there is none. */
  picture?: string | null;
  /** The corners that the picture was cut for, if they are not those that were found. */
  pictured?: Corners;
  seen?: number;
  onString?: boolean;
  hints?: Hint[];
  axis?: Turned;
  usable?: boolean;
}

/** A photo, or a frame of a video. */
interface View extends Subject {
  picture: string | null;
  file: string;
  earlier: string;
  second: number | null;
  size: Point;
  /** The id of its tower now, or an empty one. */
  tower: string;
  /** That of its tower if no one moves it. */
  unmoved: string;
  /** That of its tower when the page was written, which the distance and the towers' counts are for. */
  counted: string;
  distance: number | null;
  place: { latitude: number; longitude: number; source: string; time: string; heading: number | null };
  at: Point | null;
  strings: Item[];
  findings: Item[];
}

/** A defect that was open in an earlier inspection, as in decisions/defects.py. */
interface Carried extends Subject {
  since: string;
  tower: string;
  kind: string;
  severity: string;
  place: string;
  note: string;
  is_disputed: boolean;
  position: Point | null;
  position_of: string;
  heading: number | null;
  file: string;
  close: string;
  wide: string;
}

/** Two sightings' ids, the odds that they show one defect, and the reasons. */
type Suggestion = [string, string, number, string[]];

/** A listed tower or an estimated structure. */
interface Site extends Subject {
  /** As it was when the page was written. */
  name: string;
  renamed?: { from: string; to: string };
  /** Latitude and longitude. */
  position: Point;
  positionOf: string;
  /** How many metres its position may be off, if it is an estimate. */
  error: number | null;
}

interface Tower extends Site {
  at: Point | null;
  files: number;
  usable: number;
  coverage: string;
  gaps: string[];
}

interface Data {
  folder: string;
  store: string;
  run: string;
  flight: string;
  conf: number;
  stringClasses: string[];
  defectClasses: string[];
  missedDefect: string;
  carriedDefects: string;
  severities: string[];
  map: { size: Point; pixelsPerMetre: number } | null;
  towers: Tower[];
  /** Those that only pictures of earlier flights are at. */
  formerTowers: Site[];
  views: View[];
  carried: Carried[];
  suggestions: Suggestion[];
  actions: Action[];
}

/** One thing for the reviewer to say. If it `settles`, it overrules what others have said. */
interface Change {
  subject: Subject;
  field: string;
  value: unknown;
  settles?: boolean;
}

/** What each key does, by the names that keys.js gives. */
type Keys = Record<string, (event: Event) => void>;

/** One of the page's views. It fills the <section> whose id is its name in main.js. */
interface Tab {
  /** Draws it for the present place and log. `isEntered` says that another view was shown until now. */
  show(isEntered: boolean): void;
  keys: Keys;
}

/** A part of the page that can bring itself up to date with the log. */
interface Part<Root extends Element = HTMLElement> {
  node: Root;
  update(): void;
}
