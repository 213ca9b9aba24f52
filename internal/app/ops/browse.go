package ops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/visit"
	"parley/internal/workspace/sandbox"
)

const (
	// MaxFolderEntries is how many names of one folder are listed.
	MaxFolderEntries = 1000
	// MaxShownText is how much of a text file is shown.
	MaxShownText = 512 << 10
	// MaxDownload is the largest file that can be had whole.
	MaxDownload = 25 << 20
	// maxPathDepth bounds the folders that one page lists.
	maxPathDepth = 40
)

// TreeEntry is a name in a working tree. Its name is masked.
type TreeEntry struct {
	Name, Path string
	Folder     bool
	Link       bool
	Size       int64
	// Open is nil unless the entry is a folder on the way to what was asked for.
	Open *TreeFolder
}

// TreeFolder is the content of a folder, with its folders first.
type TreeFolder struct {
	Entries []TreeEntry
	// More is true if the folder has more than MaxFolderEntries.
	More bool
}

// FileKind says how a file can be shown.
type FileKind int

// The kinds. An image is of a format that can hold no script.
const (
	BinaryFile FileKind = iota
	TextFile
	ImageFile
)

// TreeFile is the start of a file, masked.
type TreeFile struct {
	Kind FileKind
	Size int64
	// Text is set for a TextFile. Cut is true if the file has more.
	Text string
	Cut  bool
}

// Browsed is a working tree, opened as far as one path.
type Browsed struct {
	Path string
	Root TreeFolder
	// One of these is set, for what is at the path.
	Folder *TreeFolder
	File   *TreeFile
}

// MayBrowse refuses a caller who may not speak to a conversation's agent there.
func (s *Visits) MayBrowse(ctx context.Context, by Caller, id chat.ConversationID) error {
	_, err := s.speakable(ctx, by, id)
	return err
}

// Browse shows a path of a conversation's working tree. "" is the tree's top.
func (s *Visits) Browse(ctx context.Context, by Caller, id chat.ConversationID, name string) (Browsed, error) {
	tree, name, err := s.openTree(ctx, by, id, name)
	if err != nil {
		return Browsed{}, err
	}
	defer tree.visit.Close()
	found, err := tree.browse(ctx, name)
	if err := tree.failure(err); err != nil {
		return Browsed{}, err
	}
	return found, nil
}

// Download gives a file of a conversation's working tree, masked. imageType is "" unless it is an ImageFile.
func (s *Visits) Download(
	ctx context.Context, by Caller, id chat.ConversationID, name string,
) (content, imageType string, _ error) {
	tree, name, err := s.openTree(ctx, by, id, name)
	if err != nil {
		return "", "", err
	}
	defer tree.visit.Close()
	data, size, err := tree.read(ctx, name, MaxDownload)
	if err := tree.failure(err); err != nil {
		return "", "", err
	}
	if size > MaxDownload {
		return "", "", refuse(Invalid, "that file is over 25 MiB, which is the limit for a download")
	}
	return tree.masker.Mask(string(data)), imageTypeOf(data), nil
}

// visitedTree is a working tree for as long as a visit lasts.
type visitedTree struct {
	visit  *visit.Visit
	masker *secret.Masker
}

func (s *Visits) openTree(
	ctx context.Context, by Caller, id chat.ConversationID, name string,
) (_ visitedTree, cleaned string, _ error) {
	if err := s.MayBrowse(ctx, by, id); err != nil {
		return visitedTree{}, "", err
	}
	name = path.Clean(name)
	if !fs.ValidPath(name) || strings.ContainsRune(name, 0) || strings.Count(name, "/") >= maxPathDepth {
		return visitedTree{}, "", refuse(Invalid,
			"that is no path inside the working tree, or it is not UTF-8, or it is over %d folders deep", maxPathDepth)
	}
	v, err := s.enter(ctx, visit.Request{Conversation: id, By: by.Person, Wake: true})
	if err != nil {
		return visitedTree{}, "", err
	}
	return visitedTree{visit: v, masker: s.Masker.With(v.Worker.Token)}, name, nil
}

// failure comes after each reading, since a turn may have become private during it.
func (t visitedTree) failure(err error) error {
	if errors.Is(err, sandbox.ErrNoFile) {
		err = refuse(NotFound, "the working tree has no such file; a link that leads outside it is not followed")
	}
	return failureOf(t.visit, err)
}

func (t visitedTree) browse(ctx context.Context, name string) (Browsed, error) {
	root, err := t.list(ctx, ".")
	if err != nil {
		return Browsed{}, err
	}
	found := Browsed{Path: name, Root: *root, Folder: root}
	if name == "." {
		return found, nil
	}
	var at string
	for part := range strings.SplitSeq(name, "/") {
		at = path.Join(at, part)
		folder, err := t.list(ctx, at)
		if errors.Is(err, sandbox.ErrNoFile) {
			found.Folder = nil
			found.File, err = t.show(ctx, name)
			return found, err
		}
		if err != nil {
			return Browsed{}, err
		}
		if i := slices.IndexFunc(found.Folder.Entries, func(e TreeEntry) bool { return e.Path == at }); i >= 0 {
			found.Folder.Entries[i].Open = folder
		}
		found.Folder = folder
	}
	return found, nil
}

func (t visitedTree) list(ctx context.Context, name string) (*TreeFolder, error) {
	infos, err := t.visit.Worker.Box.ReadFolder(ctx, sandbox.Work, name, MaxFolderEntries+1)
	if err != nil {
		return nil, err
	}
	folder := &TreeFolder{More: len(infos) > MaxFolderEntries}
	for _, info := range infos[:min(len(infos), MaxFolderEntries)] {
		shown := t.masker.Mask(info.Name())
		folder.Entries = append(folder.Entries, TreeEntry{
			Name: shown, Path: path.Join(name, shown), Size: info.Size(),
			Folder: info.IsDir(), Link: info.Mode()&fs.ModeSymlink != 0,
		})
	}
	slices.SortFunc(folder.Entries, func(a, b TreeEntry) int {
		switch {
		case a.Folder == b.Folder:
			return cmp.Or(cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), cmp.Compare(a.Name, b.Name))
		case a.Folder:
			return -1
		default:
			return 1
		}
	})
	return folder, nil
}

func (t visitedTree) show(ctx context.Context, name string) (*TreeFile, error) {
	data, size, err := t.read(ctx, name, MaxShownText)
	if err != nil {
		return nil, err
	}
	file := &TreeFile{Size: size}
	switch {
	case imageTypeOf(data) != "":
		file.Kind = ImageFile
	case !bytes.ContainsRune(data, 0):
		text, last := t.masker.MaskStart(string(data))
		file.Cut = size > MaxShownText
		if !file.Cut {
			text += last
		}
		file.Kind = TextFile
		file.Text = strings.ToValidUTF8(text, "\uFFFD")
	}
	return file, nil
}

// read returns up to limit bytes. size is over the limit if the file has more, even if it has only just grown.
func (t visitedTree) read(ctx context.Context, name string, limit int64) (data []byte, size int64, _ error) {
	if name == "." {
		return nil, 0, sandbox.ErrNoFile
	}
	file, err := t.visit.Worker.Box.OpenFile(ctx, sandbox.Work, name)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	data, err = io.ReadAll(io.LimitReader(file, limit+1))
	read := int64(len(data))
	return data[:min(read, limit)], max(info.Size(), read), err
}

func imageTypeOf(data []byte) string {
	sniffed := http.DetectContentType(data)
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, sniffed) {
		return sniffed
	}
	return ""
}
