package local

import (
	"context"
	"errors"
	"log/slog"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/workspace"
	"parley/internal/workspace/capacity"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/worker"
	"parley/internal/workspace/worktree"
)

// localWorkspace implements workspace.Workspace. Its methods for files are in files.go.
type localWorkspace struct {
	id       chat.ConversationID
	launcher *worker.Launcher
	spares   *spares
	slot     *capacity.Slot
	tree     *worktree.Tree
	worker   *worker.Worker
	log      *slog.Logger
	// tasks is closed when all that BeforeSave has begun has ended. It is nil before the first.
	tasks chan struct{}
}

func (w *localWorkspace) Reserve(who chat.Identity) workspace.Reservation {
	return w.reserve(w.slot.Take, who)
}

func (w *localWorkspace) ReserveForVisit(who chat.Identity) workspace.Reservation {
	return w.reserve(w.slot.TakeForVisit, who)
}

func (w *localWorkspace) SetVisited(visited bool) { w.slot.SetVisited(visited) }

func (w *localWorkspace) reserve(take func(chat.Identity) capacity.Answer, who chat.Identity) workspace.Reservation {
	if w.launcher.Disk.Low() {
		return workspace.DiskFull
	}
	switch take(who) {
	case capacity.Granted:
		return workspace.Granted
	case capacity.Soon:
		return workspace.Soon
	default:
		return workspace.NodeFull
	}
}

func (w *localWorkspace) MustLeave() bool { return w.slot.Wanted() }

func (w *localWorkspace) SlotChanged() <-chan struct{} { return w.slot.Changed }

func (w *localWorkspace) Release() { w.slot.Leave() }

func (w *localWorkspace) BeforeSave(task func(sandbox.Box)) {
	box, earlier, done := w.worker.Box, w.tasks, make(chan struct{})
	w.tasks = done
	w.tree.SaveAfter(done)
	go func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		panics.Log(w.log, func() { task(box) })
	}()
}

func (w *localWorkspace) EndTurn() {
	if w.worker == nil {
		w.slot.Leave()
	} else {
		w.worker.Disk.EndTurn()
		w.slot.Idle()
	}
	w.tree.Save()
}

func (w *localWorkspace) Save() {
	if w.worker != nil {
		w.worker.Disk.EndTurn()
	}
	w.tree.Save()
}

func (w *localWorkspace) Close() { w.tree.Close() }

func (w *localWorkspace) Worker() *worker.Worker { return w.worker }

func (w *localWorkspace) StartWorker(ctx context.Context, spec worker.Spec) (*worker.Worker, error) {
	spec.Dir = w.launcher.Folder(w.id)
	spec.Lower = w.tree.Lower()
	opened, err := w.launcher.Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	w.worker = opened
	w.follow()
	return opened, nil
}

func (w *localWorkspace) UseSpare(ctx context.Context, key workspace.SpareKey) bool {
	w.worker = w.spares.take(key)
	if w.worker == nil {
		return false
	}
	if !w.worker.Alive() || w.worker.Move(w.launcher.Folder(w.id)) != nil {
		w.StopWorker(ctx)
		return false
	}
	w.follow()
	return true
}

func (w *localWorkspace) follow() {
	if remote := w.worker.Remote(); remote != nil {
		w.tree.Follow(remote)
	}
}

func (w *localWorkspace) PrepareSpare(spare workspace.Spare) {
	// A spare's folder has to move under its running programs.
	if w.launcher.Movable {
		w.spares.prepare(spare)
	}
}

func (w *localWorkspace) Overran() <-chan struct{} {
	if w.worker == nil {
		return nil
	}
	if remote := w.worker.Remote(); remote != nil {
		// The disk guard ends it too.
		return remote.Ended()
	}
	return w.worker.Disk.Stopped()
}

func (w *localWorkspace) StopWorker(ctx context.Context) *workspace.Overrun {
	stopping := w.worker
	if stopping == nil {
		return nil
	}
	if w.tasks != nil {
		<-w.tasks
	}
	err := stopping.Close()
	if err != nil {
		w.log.Warn("the agent did not end cleanly", "err", err)
	}
	w.worker = nil
	loss, lost := errors.AsType[*sandbox.Lost](err)
	w.tree.Unfollow(lost)
	if lost {
		return &workspace.Overrun{Lost: loss.Cause}
	}
	overrun := stopping.Disk.Overrun()
	if overrun != nil && overrun.FilledDisk {
		overrun.Undoable = w.tree.CanUndoRunningTurn(context.WithoutCancel(ctx), overrun.RoomToRestore)
	}
	return overrun
}
