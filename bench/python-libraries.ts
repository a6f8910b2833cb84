import { pythonPackages } from '../scripts/python.ts';

/** The `venv` of `python-charm`, for the Python of the local cluster's base image. */
export const pythonLibraries = (): Promise<string> =>
  pythonPackages('bench-libraries', [
    ...['--python-version', '3.11', '--only-binary', ':all:'],
    ...['ops==3.9.0', 'pydantic==2.14.4', 'lightkube==1.0.2', 'cryptography==51.0.1'],
  ]);
