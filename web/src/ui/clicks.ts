/**
 * The first click of a double click may open a dialog, close one or remove a row. The second must
 * not press whatever button is then under the pointer.
 */
export function ignoreStrayClicks(): () => void {
  const stop = new AbortController();
  let first: Element | null = null;
  const judge = (event: MouseEvent) => {
    const control = (event.target as Element).closest("button, label");
    if (event.detail <= 1) first = control;
    else if (control && control !== first) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener("click", judge, { capture: true, signal: stop.signal });
  return () => stop.abort();
}
