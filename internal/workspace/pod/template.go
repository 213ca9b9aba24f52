package pod

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	core "k8s.io/api/core/v1"
)

// parseTemplate reads the owner's PodTemplateSpec from JSON, which may be empty.
func parseTemplate(text string) (*core.PodTemplateSpec, error) {
	template := &core.PodTemplateSpec{}
	if text == "" {
		return template, nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(template); err != nil {
		return nil, fmt.Errorf("it is no Pod template, with `metadata` and `spec`: %w", err)
	}
	if _, set := template.Labels[RoleLabel]; set {
		return nil, errors.New("the label " + RoleLabel + " is Parley's, since the network policy goes by it")
	}
	for _, c := range template.Spec.Containers {
		allowed := core.Container{
			Name: agentContainer, Resources: c.Resources, Env: c.Env, EnvFrom: c.EnvFrom, VolumeMounts: c.VolumeMounts,
			ImagePullPolicy: c.ImagePullPolicy,
		}
		if c.Name == agentContainer && !reflect.DeepEqual(c, allowed) {
			return nil, errors.New("the container `agent` takes only resources, env, envFrom, volumeMounts and " +
				"imagePullPolicy; Parley sets the rest")
		}
	}
	return template, checkConfined(template.Spec)
}
