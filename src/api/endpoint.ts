export interface EndpointRef {
  model: string;
  application: string;
  endpoint?: string;
}

/** Reads `[MODEL/]APPLICATION[:ENDPOINT]`, as written in a Relation of the model `home`. */
export function parseEndpoint(text: string, home: string): EndpointRef {
  const [, model = home, application = '', endpoint] = /^(?:([^/]*)\/)?([^:]*)(?::(.*))?$/.exec(text) ?? [];
  return { model, application, endpoint };
}

/** Whether one of a Relation's ends is this application of the Relation's own model, `home`. */
export const hasEnd = (endpoints: string[], home: string, name: string): boolean =>
  endpoints.map((text) => parseEndpoint(text, home)).some((end) => end.model === home && end.application === name);

/** Whether `written` names the same two ends as `inferred`, each with its endpoint or without. */
export function fitsEnds(written: string[], inferred: string[]): boolean {
  const fits = (text: string, end: string) => text === end || end.startsWith(`${text}:`);
  return (
    written.every((text) => inferred.some((end) => fits(text, end))) &&
    inferred.every((end) => written.some((text) => fits(text, end)))
  );
}

export function formatEndpoint({ model, application, endpoint }: EndpointRef, home: string): string {
  return `${model === home ? '' : `${model}/`}${application}${endpoint ? `:${endpoint}` : ''}`;
}
