/** Light or dark: the system's, unless the viewer has chosen the other. */
const item = 'hookline-theme';

export function restoreTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(item) ?? '';
}

export function switchTheme(): void {
  if (localStorage.getItem(item)) localStorage.removeItem(item);
  else localStorage.setItem(item, matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark');
  restoreTheme();
}
