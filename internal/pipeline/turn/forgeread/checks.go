package forgeread

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"parley/internal/domain/forge"
	"parley/internal/pipeline/forgetext"
	"parley/internal/surface"
)

// byUrgency is the order in which checks are listed.
var byUrgency = []forge.CheckState{forge.Failed, forge.Pending, forge.Neutral, forge.Passed}

func (r Reader) checks(ctx context.Context, commit string) ([]forge.Check, error) {
	checks, err := r.Forge.Checks(ctx, r.Item.Repository, commit)
	slices.SortStableFunc(checks, func(a, b forge.Check) int {
		return slices.Index(byUrgency, a.State) - slices.Index(byUrgency, b.State)
	})
	return checks, err
}

func (r Reader) checkList(checks []forge.Check) list {
	return only(checks...).written(func(_ context.Context, c forge.Check) string {
		return forgetext.Check(c, r.Masker) + "\n"
	})
}

// Checks lists a commit's checks, the failed ones first.
func (r Reader) Checks(ctx context.Context, commit, from string) (Piece, error) {
	checks, err := r.checks(ctx, commit)
	if err != nil {
		return Piece{}, err
	}
	return piece(ctx, from, "Its commit has no checks.", r.checkList(checks))
}

// Tally counts checks by how they stand, as in "1 failed, 3 passed".
func Tally(checks []forge.Check) string {
	counts := map[forge.CheckState]int{}
	for _, c := range checks {
		counts[c.State]++
	}
	var parts []string
	for _, state := range byUrgency {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", state))
		}
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// Log gives the end of a check's log, or with from the part before that byte. The check is given by its id or its name,
// and is otherwise the first that failed.
func (r Reader) Log(ctx context.Context, commit, name, from string) (Piece, error) {
	var before int64
	if from != "" {
		var err error
		before, err = strconv.ParseInt(from, 10, 64)
		if err != nil || before <= 0 {
			return Piece{}, errFrom
		}
	}
	checks, err := r.checks(ctx, commit)
	if err != nil {
		return Piece{}, err
	}
	check, err := pickCheck(checks, name)
	if err != nil {
		return Piece{}, err
	}
	heading := forgetext.Check(check, r.Masker) + "\n"
	part, err := forgetext.LogBefore(ctx, r.Forge, r.Item.Repository, check.ID, before, MaxPiece-len(heading)-1, r.Masker)
	if errors.Is(err, surface.ErrNoLog) {
		return Piece{Text: heading, Notes: []string{"The forge holds no log of this check, which may run elsewhere."}}, nil
	}
	if err != nil {
		return Piece{}, err
	}
	p := Piece{Text: heading + "\n" + part.Text}
	if part.Start > 0 {
		const say = `That is the log's bytes %d to %d. For the part before, repeat the call with from "%[1]d". ` +
			"Any lower number gives the part that ends there."
		p.Notes = []string{fmt.Sprintf(say, part.Start, part.End)}
	}
	return p, nil
}

// pickCheck takes checks that are in the order of byUrgency.
func pickCheck(checks []forge.Check, name string) (forge.Check, error) {
	i := slices.IndexFunc(checks, func(c forge.Check) bool { return c.ID == name })
	if i < 0 {
		i = slices.IndexFunc(checks, func(c forge.Check) bool { return strings.EqualFold(c.Name, name) })
	}
	switch {
	case i >= 0:
		return checks[i], nil
	case name != "":
		return forge.Check{}, surface.Refusal(`its newest commit has no such check; part "checks" lists those that it has`)
	case len(checks) == 1, len(checks) > 0 && checks[0].State == forge.Failed:
		return checks[0], nil
	}
	return forge.Check{}, surface.Refusal(`no check has failed, so give name; part "checks" lists the checks`)
}
