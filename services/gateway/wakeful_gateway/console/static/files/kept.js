// The bytes of attached files, in base64, kept in the browser until they are admitted.

const TABLE = "files";

function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function transact(mode, use) {
  const opening = indexedDB.open("wakeful");
  opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE);
  const database = await resultOf(opening);
  const transaction = database.transaction(TABLE, mode);
  const request = use(transaction.objectStore(TABLE));
  database.close();
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

export const keptFiles = {
  get: (id) => transact("readonly", (table) => table.get(id)),
  set: (id, data) => transact("readwrite", (table) => table.put(data, id)),
  remove: (id) => transact("readwrite", (table) => table.delete(id)),
};
