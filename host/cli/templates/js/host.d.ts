// The modules that jco supplies while it builds, as far as most tools need them.

declare module "wasi:cli/environment@0.2.10" {
	export function getEnvironment(): [string, string][];
}

declare module "node:vfs" {
	interface Stats {
		size: number;
		isFile(): boolean;
		isDirectory(): boolean;
	}

	export interface VirtualFileSystem {
		existsSync(path: string): boolean;
		mkdirSync(path: string, options?: { recursive: boolean }): void;
		readdirSync(path: string): string[];
		readFileSync(path: string): Uint8Array;
		readFileSync(path: string, encoding: "utf8"): string;
		renameSync(from: string, to: string): void;
		statSync(path: string): Stats;
		unlinkSync(path: string): void;
		writeFileSync(path: string, data: string | Uint8Array): void;
	}

	export class RealFSProvider {
		constructor(root: string);
	}

	export function create(
		provider: RealFSProvider,
		options?: { emitExperimentalWarning: boolean },
	): VirtualFileSystem;
}
