// Your tools. After a change, run `paddock plugin build my-plugin`.
//
// The model reads each description. A tool may be async, and `fetch` sends requests.

import { files, plugin, tool } from "./paddock.ts";

const greet = tool({
	name: "my_plugin_greet",
	description: "Greets someone by name.",
	readOnly: true,
	parameters: { name: { type: "string", description: "Who to greet" } },
	run: ({ name }): string => `Hello, ${name}!`,
});

const read = tool({
	name: "my_plugin_read",
	description: "Reads a text file.",
	readOnly: true,
	parameters: {
		path: { type: "string", description: "The file, such as notes/a.md" },
	},
	run: ({ path }): string => files().readFileSync(path, "utf8"),
});

export const tools = plugin({
	version: "0.1.0",
	description: "Greets people and reads files",
	tools: [greet, read],
	// This only asks. Access is granted in paddock.yaml.
	wants: { read: ["notes/**"] },
});
