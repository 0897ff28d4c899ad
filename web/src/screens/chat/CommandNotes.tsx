import { Sentence } from "../../ui/Notice";
import type { Notes } from "./notes";

/** The answers that follow one message, or that come before all. */
export function CommandNotes({ notes, after }: { notes: Notes; after?: string }) {
  const here = notes.all.value.filter((note) => note.after === after);
  return (
    <>
      {here.map(({ typed, text, refused }) => (
        <div class={refused ? "note refused" : "note"} role={refused ? "alert" : "status"}>
          <header>
            <code>{typed}</code> {refused ? "was refused" : "· shown only here"}
          </header>
          <p>
            <Sentence text={text} />
          </p>
        </div>
      ))}
    </>
  );
}
