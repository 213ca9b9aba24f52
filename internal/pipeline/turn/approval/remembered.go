package approval

import (
	"context"
	"errors"
	"slices"

	"parley/internal/domain/cmdline"
	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/audience"
	"parley/internal/store"
)

// A cover is offered only if people can be shown the whole of it.
const (
	maxCover      = 400
	maxBeginnings = 5
)

// mayLast reports whether a call that the policy asks about can be allowed ahead.
func (a *Approvals) mayLast(c Call, rule policy.Rule) bool {
	return c.Lasting && !rule.Once && !rule.Confirm && a.o.Spec.Audience.MayRemember()
}

func (c Call) fixed(rule policy.Rule) []event.Fixed {
	return ask.Fixed(string(c.Arguments), c.Schema, rule.Marks, c.Targets)
}

// coverFor is what "Allow for this thread" would cover, or nil if that is not offered.
func (a *Approvals) coverFor(c Call, rule policy.Rule) *event.Cover {
	if !a.mayLast(c, rule) {
		return nil
	}
	cover := event.Cover{Tool: c.Tool, Same: c.fixed(rule)}
	if c.line != nil {
		cover.Beginnings = beginningsFor(*c.line, rule.Needs)
		if len(cover.Beginnings) == 0 {
			cover.Line = c.line.Text
		}
		if len(cover.Beginnings) == 0 && cover.Line == "" {
			return nil
		}
	}
	holdsSecret := a.o.Masker().MaskJSON(c.Arguments) != string(c.Arguments)
	if holdsSecret || len(cover.What()) > maxCover {
		return nil
	}
	return a.o.Spec.Audience.Bound(cover)
}

// beginningsFor gives a beginning for each command that is asked about, or none if any lacks one.
func beginningsFor(line cmdline.Line, needs []policy.Need) (all []string) {
	for _, need := range needs {
		b, ok := need.Command.Offer()
		if !ok || !need.MetBy(b) {
			return nil
		}
		if !slices.Contains(all, b.String()) {
			all = append(all, b.String())
		}
	}
	if !line.Plain || len(all) > maxBeginnings {
		return nil
	}
	return all
}

// isRemembered reports whether people have allowed a call ahead, and if so records that use. After any failure they
// are asked.
func (a *Approvals) isRemembered(ctx context.Context, c Call, rule policy.Rule) bool {
	if !a.mayLast(c, rule) {
		return false
	}
	all, err := a.o.Spec.Audience.Remembered(ctx)
	used := covering(all, c, rule)
	if err == nil && len(used) > 0 {
		err = a.o.Spec.Audience.Use(ctx, used...)
	}
	if err != nil && !errors.Is(err, audience.ErrRevoked) && ctx.Err() == nil {
		a.o.Log.Error("cannot use a remembered approval", "err", err)
	}
	return err == nil && len(used) > 0
}

// covering picks the approvals that together cover a call, or none.
func covering(all []store.RememberedApproval, c Call, rule policy.Rule) (used []store.RememberedApproval) {
	if len(all) == 0 {
		return nil
	}
	same := c.fixed(rule)
	all = slices.DeleteFunc(all, func(r store.RememberedApproval) bool {
		return r.Cover.V.Tool != c.Tool || !slices.Equal(r.Cover.V.Same, same)
	})
	for _, r := range all {
		if c.line == nil || c.line.Text != "" && r.Cover.V.Line == c.line.Text {
			return []store.RememberedApproval{r}
		}
	}
	if c.line == nil || !c.line.Plain {
		return nil
	}
	for _, need := range rule.Needs {
		meets := func(r store.RememberedApproval) bool { return meets(r.Cover.V, need) }
		if slices.ContainsFunc(used, meets) {
			continue
		}
		i := slices.IndexFunc(all, meets)
		if i < 0 {
			return nil
		}
		used = append(used, all[i])
	}
	return used
}

func meets(cover event.Cover, need policy.Need) bool {
	return slices.ContainsFunc(cover.Beginnings, func(text string) bool {
		b, err := cmdline.ParseBeginning(text)
		return err == nil && need.MetBy(b)
	})
}
