{{/* The folder charms/NAME as spec.charm.files. Takes (list $ NAME). */}}
{{- define "shop.charm" -}}
{{- $root := index . 0 }}
{{- $folder := printf "charms/%s/" (index . 1) }}
{{- $files := dict }}
{{- range $path, $content := $root.Files.Glob (print $folder "**") }}
{{- $_ := set $files (trimPrefix $folder $path) (toString $content) }}
{{- end }}
{{- dict "files" $files | toYaml }}
{{- end }}
