/**
 * The scripts that make a shell ask `hookline __complete`. Each passes the line as text, so that nothing in it is run,
 * and falls back to file names.
 */
import { passOn } from '../terminal/terminal.ts';

// Bash ends a word at `=` and `:` too, and replaces only the part after that, which it passes as $2.
const bash = `_hookline() {
  local line=\${COMP_LINE:0:COMP_POINT} candidate
  local word=\${line##* }
  COMPREPLY=()
  while IFS=$'\\t' read -r candidate _; do
    COMPREPLY+=("\${candidate#"\${word%"$2"}"}")
  done < <(hookline __complete -- "$line" 2>/dev/null)
}
complete -o default -F _hookline hookline
`;

const zsh = `#compdef hookline
_hookline() {
  local -a candidates
  local word description
  hookline __complete -- "\${words[1,CURRENT-1]} $PREFIX" 2>/dev/null | while IFS=$'\\t' read -r word description; do
    candidates+=("\${word//:/\\\\:}\${description:+:$description}")
  done
  _describe hookline candidates || { compset -P '*='; _files }
}
if [[ $funcstack[1] == _hookline ]]; then _hookline; else compdef _hookline hookline; fi
`;

const fish = `function __hookline_complete
  set -l candidates (hookline __complete -- (commandline --current-process --cut-at-cursor | string collect) 2>/dev/null)
  if set -q candidates[1]
    printf '%s\\n' $candidates
  else
    set -l parts (string match --regex -- '^(.*=|)(.*)' (commandline --current-token --cut-at-cursor | string collect --allow-empty))
    for path in (__fish_complete_path "$parts[3]")
      echo "$parts[2]$path"
    end
  end
end
complete --command hookline --no-files --arguments '(__hookline_complete)'
`;

const scripts = { bash, zsh, fish };

export async function completion(_: object, shell: keyof typeof scripts): Promise<void> {
  passOn(scripts[shell]);
}
