// Turns typed functions into Paddock tools.

import { create, RealFSProvider, type VirtualFileSystem } from "node:vfs";
import { getEnvironment } from "wasi:cli/environment@0.2.10";

interface Types {
	string: string;
	integer: number;
	number: number;
	boolean: boolean;
	array: unknown[];
	object: Record<string, unknown>;
}

/** The JSON Schema of one parameter. An `optional` one may be left out. */
interface Parameter {
	type: keyof Types;
	optional?: true;
	[keyword: string]: unknown;
}

type Arguments<P extends Record<string, Parameter>> = {
	[K in keyof P]:
		| Types[P[K]["type"]]
		| (P[K] extends { optional: true } ? undefined : never);
};

interface Definition<P extends Record<string, Parameter>> {
	name: string;
	description: string;
	readOnly?: boolean;
	parameters: P;
	/**
	 * A returned string reaches the model as it is, and any other value as JSON.
	 * An exception fails the call, and the model reads its message.
	 */
	run: (args: Arguments<P>) => unknown;
}

interface Tool {
	name: string;
	description: string;
	inputSchema: string;
	readOnly: boolean;
	call: (json: string) => unknown;
}

interface Plugin {
	version: string;
	description: string;
	tools: Tool[];
	/** It is shown to the operator and grants nothing. */
	wants?: {
		[kind in "read" | "write" | "http" | "secret" | "env"]?: string[];
	} & { state?: boolean };
}

interface Exports {
	describe(): object;
	call(name: string, json: string): Promise<string>;
}

/** Describes a tool. The arguments of `run` take their types from `parameters`. */
export function tool<const P extends Record<string, Parameter>>(
	definition: Definition<P>,
): Tool {
	const { name, description, readOnly = false, parameters, run } = definition;
	const entries = Object.entries(parameters);
	const inputSchema = JSON.stringify({
		type: "object",
		properties: Object.fromEntries(
			entries.map(([key, schema]) => [key, { ...schema, optional: undefined }]),
		),
		required: entries.flatMap(([key, { optional }]) => (optional ? [] : [key])),
		additionalProperties: false,
	});
	const call = (json: string): unknown => run(JSON.parse(json));
	return { name, description, inputSchema, readOnly, call };
}

/** Makes what the component exports. Export it as `tools`. */
export function plugin(definition: Plugin): Exports {
	const { state, ...lists } = definition.wants ?? {};
	const wants = [
		...Object.entries(lists).flatMap(([tag, values]) =>
			values.map((val) => ({ tag, val })),
		),
		...(state ? [{ tag: "state" }] : []),
	];
	return {
		describe: () => ({ ...definition, wants }),
		async call(name, json) {
			try {
				const tool = definition.tools.find((tool) => tool.name === name);
				if (!tool) throw new Error(`there is no tool named ${name}`);
				const result = (await tool.call(json)) ?? null;
				return typeof result === "string" ? result : JSON.stringify(result);
			} catch (error) {
				// A thrown string becomes the call's error. An Error would trap.
				throw error instanceof Error ? error.message : String(error);
			}
		},
	};
}

/** The workspace, with the methods of `node:fs`. Use it only while a tool runs. */
export function files(): VirtualFileSystem {
	return create(new RealFSProvider("/"), { emitExperimentalWarning: false });
}

/** One of the plugin's `env` settings. Use it only while a tool runs. */
export function env(name: string): string | undefined {
	return new Map(getEnvironment()).get(name);
}
