import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../api/verdict.ts';

/** A Secret's value as an option or a parameter. Those are text, and decoding other bytes would replace them. */
export function secretText(name: string, key: string, base64: string): string {
  const bytes = Buffer.from(base64, 'base64');
  if (isUtf8(bytes)) return bytes.toString();
  throw new Refusal(
    'InvalidSecretValue',
    `key ${JSON.stringify(key)} of Secret ${name} is not UTF-8 text: store it as text, such as in base64`,
  );
}
