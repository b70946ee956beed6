// TypeORM on SQLite, with projects and their tasks. With --leaky, one query trusts a task's id.

import { NotFound, Service } from "tenter";
import { DataSource, EntityNotFoundError, EntitySchema } from "typeorm";

/** @typedef {{ id: number, tenant: string, title: string, projectId: number }} Row */

/** @type {(name: string) => EntitySchema<Row>} */
const table = (name) =>
  new EntitySchema({
    name,
    columns: {
      id: { type: Number, primary: true, generated: true },
      tenant: { type: String },
      title: { type: String },
      projectId: { type: Number, nullable: true },
    },
  });

const entities = [table("project"), table("task")];
const database = await new DataSource({ type: "sqljs", entities, synchronize: true }).initialize();
const [projects, tasks] = entities.map((entity) => database.getRepository(entity));
const isLeaky = process.argv.includes("--leaky");

// One connection has one transaction at a time.
const service = new Service("typeorm", {
  errors: [[EntityNotFoundError, NotFound]],
  without: ["concurrent"],
});
service.reset(() => Promise.all([tasks.clear(), projects.clear()]));
service.write("createProject", (tenant, { title }) => projects.save({ tenant, title }));
service.read("listProjects", (tenant) => projects.findBy({ tenant }));
service.write("createTask", async (tenant, { projectId, title }) => {
  await projects.findOneByOrFail({ tenant, id: projectId });
  return tasks.save({ tenant, projectId, title });
});
service.read("getTask", async (tenant, { projectId, taskId }) => {
  await projects.findOneByOrFail({ tenant, id: projectId });
  return tasks.findOneByOrFail(isLeaky ? { id: taskId } : { projectId, id: taskId });
});
service.write("deleteTask", (tenant, { taskId }) => tasks.delete({ tenant, id: taskId }));
await service.serve();
