// What other screens use of this one. The dialog and the screen itself are loaded when needed.

export { archiveMany } from "./batches";
export { Restore } from "./Restore";
