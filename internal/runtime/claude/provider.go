package claude

import (
	"parley/internal/gateway/model"
	"parley/internal/runtime"
)

// providerEnv puts the program in its own mode for the provider, since each takes other betas and forms. It then
// speaks that to the gateway, which signs in for it.
func providerEnv(spec runtime.Spec) []string {
	env := modeEnv(spec)
	if spec.Provider.NoBetas {
		env = append(env, "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS=1")
	}
	return env
}

// No sandbox can reach a metadata address, so the clouds' libraries in the program need not wait for one.
const (
	noAWSMetadata    = "AWS_EC2_METADATA_DISABLED=true"
	noGoogleMetadata = "METADATA_SERVER_DETECTION=none"
)

func modeEnv(spec runtime.Spec) []string {
	mode := spec.Provider
	bearer := "ANTHROPIC_AUTH_TOKEN=" + spec.Token
	switch {
	case spec.Plan && spec.ModelURL == "":
		return nil
	case spec.Plan:
		return []string{"ANTHROPIC_BASE_URL=" + spec.ModelURL}
	case mode.Mantle:
		return []string{
			"CLAUDE_CODE_USE_MANTLE=1", "CLAUDE_CODE_SKIP_MANTLE_AUTH=1", bearer, noAWSMetadata,
			"ANTHROPIC_BEDROCK_MANTLE_BASE_URL=" + spec.ModelURL, "AWS_REGION=" + mode.Region,
		}
	case mode.Kind == model.KindBedrock:
		return []string{
			"CLAUDE_CODE_USE_BEDROCK=1", "CLAUDE_CODE_SKIP_BEDROCK_AUTH=1", bearer, noAWSMetadata,
			"ANTHROPIC_BEDROCK_BASE_URL=" + spec.ModelURL, "AWS_REGION=" + mode.Region,
			"ANTHROPIC_BEDROCK_REGION_PREFIX=" + mode.Area(),
		}
	case mode.Kind == model.KindVertex:
		return []string{
			"CLAUDE_CODE_USE_VERTEX=1", "CLAUDE_CODE_SKIP_VERTEX_AUTH=1", bearer, noGoogleMetadata,
			"ANTHROPIC_VERTEX_BASE_URL=" + spec.ModelURL + "/v1", "CLOUD_ML_REGION=" + mode.Region,
			// The gateway puts in the real one.
			"ANTHROPIC_VERTEX_PROJECT_ID=parley",
		}
	case mode.Kind == model.KindFoundry:
		return []string{
			"CLAUDE_CODE_USE_FOUNDRY=1", "ANTHROPIC_FOUNDRY_BASE_URL=" + spec.ModelURL,
			"ANTHROPIC_FOUNDRY_API_KEY=" + spec.Token,
		}
	}
	return []string{"ANTHROPIC_BASE_URL=" + spec.ModelURL, "ANTHROPIC_API_KEY=" + spec.Token}
}
