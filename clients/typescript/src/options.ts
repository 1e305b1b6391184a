// The check of options that JavaScript leaves out, and TypeScript makes only for literals.

/** Throws for an option that is not among the names. A misspelt `program` would otherwise trust every program. */
export function checkOptions<Options extends object>(options: Options, names: readonly (keyof Options)[]): void {
  if (typeof options !== "object" || options === null) throw new TypeError("the options must be an object");
  const unknown = Object.keys(options).find((name) => !names.includes(name as keyof Options));
  if (unknown !== undefined) throw new TypeError(`there is no option "${unknown}"`);
}
