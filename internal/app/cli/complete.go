package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/internal/app/client"
	"parley/internal/app/resource"
)

// completeFor keeps a server that is away from freezing the shell.
const completeFor = 2 * time.Second

// complete has the server fill in each first argument and flag whose usage names an ID or an AGENT.
func (s *Settings) complete(cmd *cobra.Command) {
	if words := strings.Fields(cmd.Use); len(words) > 1 && len(cmd.ValidArgs) == 0 {
		cmd.ValidArgsFunction = firstArgumentOnly(s.completion(words[1]))
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if kind, _ := pflag.UnquoteUsage(f); slices.Contains([]string{"ID", "AGENT", "SCOPES"}, kind) {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, s.completion(kind)) // the flag is there, and has no other
		}
	})
	for _, sub := range cmd.Commands() {
		s.complete(sub)
	}
}

func firstArgumentOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func (s *Settings) completion(kinds string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (all []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completeFor)
		defer cancel()
		if c, err := s.dial(); err == nil {
			for kind := range strings.SplitSeq(kinds, "|") {
				all = append(all, choices(ctx, c, kind)...)
			}
		}
		all = slices.DeleteFunc(all, func(choice string) bool { return !strings.HasPrefix(choice, typed) })
		return all, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// choices is empty after any failure, since a completion has nowhere to report one.
func choices(ctx context.Context, c *client.Client, kind string) (all []cobra.Completion) {
	switch kind {
	case "ID":
		page, _ := c.Threads(ctx, resource.Filter{}, 30, 50, "")
		for _, t := range page.Threads {
			all = append(all, cobra.CompletionWithDesc(string(t.ID), oneLine(t.Agent+" "+cmp.Or(t.Title, t.Place))))
		}
	case "AGENT":
		agents, _ := c.Agents(ctx)
		for _, a := range agents.Agents {
			all = append(all, cobra.CompletionWithDesc(a.Handle, a.Runtime))
		}
	case "TOKEN_ID":
		tokens, _ := c.Tokens(ctx)
		for _, t := range tokens.Tokens {
			all = append(all, cobra.CompletionWithDesc(t.ID, t.Name))
		}
	case "ASK_ID":
		waiting, _ := c.Approvals(ctx)
		for _, a := range waiting.Approvals {
			all = append(all, cobra.CompletionWithDesc(a.ID, oneLine(a.Heading())))
		}
	case "ENVIRONMENT_ID":
		listed, _ := c.Environments(ctx)
		for _, e := range listed.Environments {
			all = append(all, cobra.CompletionWithDesc(e.ID, oneLine(e.Agent+" "+e.MadeOf())))
		}
	case "SCOPES":
		for _, scope := range resource.Scopes {
			all = append(all, string(scope))
		}
	}
	return all
}
