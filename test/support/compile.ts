import ts from 'typescript';

/** Type-checks files against the built package, as a user's project would. Gives the errors. */
export function compile(files: string[], generated: Record<string, string> = {}) {
  const options: ts.CompilerOptions = {
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.NodeNext,
    types: ['node'],
    strict: true,
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
    skipLibCheck: true,
    noEmit: true,
  };
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => generated[path] ?? ts.sys.readFile(path);
  const program = ts.createProgram([...files, ...Object.keys(generated)], options, host);
  return ts
    .getPreEmitDiagnostics(program)
    .map((diagnostic) => ts.formatDiagnostic(diagnostic, host));
}
