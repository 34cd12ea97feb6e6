{{- define "agent.config" -}}
MODE: {{ .Values.mode | quote }}
{{- end }}

{{- define "agent.template" -}}
podTemplate:
  {{- with .Values.podAnnotations }}
  metadata:
    annotations: {{ toJson . }}
  {{- end }}
  spec:
    terminationGracePeriodSeconds: 1
    containers:
      - name: agent
        image: {{ printf "%s:%v" .Values.image.repository .Values.image.tag | quote }}
        command: [sleep, infinity]
        envFrom:
          - configMapRef: {name: agent}
        readinessProbe:
          exec: {command: [sh, -c, 'test "$MODE" = fast -o "$MODE" = careful']}
          periodSeconds: 2
{{- end }}

{{- /* Any edit of what a sandbox boots from gives a new name, so no wait passes on the status from before it. */}}
{{- define "agent.revision" -}}
{{ printf "%v-%s" .Values.image.tag (print (include "agent.config" .) (include "agent.template" .) | sha256sum | trunc 6) | quote }}
{{- end }}
