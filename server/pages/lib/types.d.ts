// The types that most modules share.

/** What an element can hold. False, null, undefined and empty text are left out. */
type Content = Node | string | number | false | null | undefined | Content[];
/** What is undefined or empty is left out, and an array repeats its parameter. */
type Query = Record<string, string | string[] | number | boolean | undefined>;
/** Names a colour. */
type Tone = "bad" | "warn" | "busy" | "good" | "idle";
type View = { title: string; body: Content };
/** Fetches and builds a view, for each refresh. `memory` lasts from one to the next. */
type Page = (params: Texts, memory: Map<string, any>) => Promise<View>;
type NamedTask = Task & { name: string };
