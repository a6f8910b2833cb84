/** `web:db` and `sql` give `web-db-sql`. */
export const nameFrom = (parts: string[]): string =>
  parts
    .join('-')
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 253)
    .replace(/^-|-$/g, '');
