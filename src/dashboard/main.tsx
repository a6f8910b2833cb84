import './styles/all.css';
import { render } from 'preact';
import { placeOf } from './address.ts';
import { App } from './app.tsx';
import { signIn } from './live.ts';
import { amend } from './navigation.ts';
import { restoreTheme } from './theme.ts';

restoreTheme();

const { key, ...place } = placeOf(location.hash);
if (key) {
  amend(place);
  await signIn(key);
}
render(<App />, document.body);
