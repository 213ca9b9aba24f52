package journal

import (
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/runtime"
)

// What the log keeps of one call's input. Each value has an equal share, and keeps its start and its end.
const (
	maxArgumentName  = 60
	maxArgumentBytes = 8 << 10
	maxEditPath      = 500
	maxEditBytes     = 16 << 10
)

// keptArguments is as much of a call's arguments as the log keeps, masked.
func (j *Journal) keptArguments(all []event.CallArgument) (kept []event.CallArgument) {
	all = all[:min(len(all), runtime.MaxArguments)]
	for _, argument := range all {
		value := argument.Value
		if strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[") {
			// JSON's escapes would hide a secret from the masker.
			value = j.Masker().MaskJSON([]byte(value))
		}
		value = chat.ClipMiddle(j.Masker().MaskInput(value), maxArgumentBytes/len(all))
		name := j.clean(argument.Name, maxArgumentName)
		if j.volume.fits(len(name) + len(value)) {
			kept = append(kept, event.CallArgument{Name: name, Value: value})
		}
	}
	return kept
}

// keptEdits is as much of a call's edits as the log keeps, masked.
func (j *Journal) keptEdits(all []event.FileEdit) (kept []event.FileEdit) {
	all = all[:min(len(all), runtime.MaxEdits)]
	for _, edit := range all {
		path := j.clean(edit.Path, maxEditPath)
		diff := clipDiff(j.Masker().WithLines().MaskInput(edit.Diff), maxEditBytes/len(all))
		if j.volume.fits(len(path) + len(diff)) {
			kept = append(kept, event.FileEdit{Path: path, Diff: diff})
		}
	}
	return kept
}

// clipDiff cuts between lines, since half a line has lost the sign that says what it is.
func clipDiff(diff string, limit int) string {
	start, end, cut := strings.Cut(chat.ClipMiddle(diff, limit), chat.Gap)
	if !cut {
		return start
	}
	_, end, _ = strings.Cut(end, "\n")
	return start[:strings.LastIndexByte(start, '\n')+1] + "@@ the middle is left out @@\n" + end
}
