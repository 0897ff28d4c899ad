// The images of unsent messages. They would soon fill `localStorage`, so they are in IndexedDB.
// With that blocked or full, they last until the tab closes.

const STORE = "images";
const held = new Map<string, string>();
let database: Promise<IDBDatabase> | undefined;

const result = <T>(request: IDBRequest<T>) =>
  new Promise<T>((resolve, reject) => {
    request.addEventListener("success", () => resolve(request.result));
    request.addEventListener("error", () => reject(request.error));
  });

function open() {
  const opening = indexedDB.open("pilothouse");
  opening.addEventListener("upgradeneeded", () => opening.result.createObjectStore(STORE));
  return result(opening);
}

async function stored<T>(ask: (store: IDBObjectStore) => IDBRequest<T>): Promise<T | undefined> {
  try {
    const transaction = (await (database ??= open())).transaction(STORE, "readwrite");
    return await result(ask(transaction.objectStore(STORE)));
  } catch {
    return undefined;
  }
}

export const recallImage = async (id: string): Promise<string | undefined> =>
  held.get(id) ?? stored((store) => store.get(id));

export async function rememberImage(id: string, dataUrl: string) {
  held.set(id, dataUrl);
  await stored((store) => store.put(dataUrl, id));
}

export function forgetImage(id: string) {
  held.delete(id);
  void stored((store) => store.delete(id));
}

export function forgetImages() {
  held.clear();
  void stored((store) => store.clear());
}
