{{- if and .Values.crds.install (not .Values.shard) }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (include "hookline.keep" $ | fromYaml) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
