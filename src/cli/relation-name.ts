/** `web:db` and `sql` give `web-db-sql`. */
export const relationName = (endpoints: string[]): string =>
  endpoints
    .join('-')
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 253)
    .replace(/^-|-$/g, '');
