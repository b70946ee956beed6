// A Tenter adapter for any store. Replace these functions with calls to yours.
//
// Run it with: tenter certify service -- node adapter.mjs

import { NotFound, Service } from "./tenter/index.mjs";

/** @type {{ id: number, tenant: string, text: string }[]} */
let notes = [];
let lastId = 0;

/** @type {(tenant: string, id: number) => (typeof notes)[0]} */
const find = (tenant, id) => {
  const note = notes.find((note) => note.id === id && note.tenant === tenant);
  if (!note) throw new NotFound("no such note");
  return note;
};

const service = new Service("notes");
service.reset(() => (notes = []));
service.write("create", (tenant, { text }) => {
  notes.push({ id: ++lastId, tenant, text });
  return lastId;
});
service.read("get", (tenant, { id }) => find(tenant, id));
service.write("update", (tenant, { id, text }) => Object.assign(find(tenant, id), { text }));
service.write("delete", (tenant, { id }) => notes.splice(notes.indexOf(find(tenant, id)), 1));
service.read("search", (tenant, { query }) =>
  notes.filter((note) => note.tenant === tenant && note.text.includes(query)),
);
await service.serve();
