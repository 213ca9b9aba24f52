package resource

import (
	"time"

	"parley/internal/domain/chat"
)

// Room is a line in someone's list of the console's rooms.
type Room struct {
	ID       string   `json:"id"`
	Kind     string   `json:"kind" doc:"channel, dm or huddle."`
	Name     string   `json:"name"`
	Project  string   `json:"project,omitempty"`
	Agents   []string `json:"agents" nullable:"false" doc:"Its roster."`
	Private  bool     `json:"private"`
	Archived bool     `json:"archived"`
}

// Rooms is the list of rooms.
type Rooms struct {
	Rooms []Room `json:"rooms" nullable:"false"`
}

// Post is a post in a room.
type Post struct {
	ID      chat.MessageID `json:"id"`
	Room    string         `json:"room" doc:"In a fork, an earlier post is of the room that it came from."`
	Thread  string         `json:"thread,omitempty" doc:"The post that it replies under, unless it is in the main line."`
	Author  string         `json:"author"`
	Agent   bool           `json:"agent" doc:"Set if the author is an agent."`
	At      time.Time      `json:"at"`
	Text    string         `json:"text" doc:"Markdown."`
	Files   []Attachment   `json:"files,omitempty"`
	Replies int64          `json:"replies,omitempty" doc:"How many posts its sub-thread has."`
	Live    bool           `json:"live,omitempty" doc:"Set on an answer that is still being written."`
	Private bool           `json:"private,omitempty" doc:"Set if only the caller can see it."`
	Edited  bool           `json:"edited,omitempty"`
	Deleted bool           `json:"deleted,omitempty" doc:"It then has no text and no files."`
}

// Posts is a page of a room's main line, or of a sub-thread, oldest first.
type Posts struct {
	Posts   []Post    `json:"posts" nullable:"false"`
	Earlier time.Time `json:"earlier,omitzero" doc:"Pass it as before for the page before this one."`
}

// NewPost is the body that posts in a room.
type NewPost struct {
	Text   string   `json:"text,omitempty"`
	Thread string   `json:"thread,omitempty" doc:"The post of the main line to reply under."`
	Files  []string `json:"files,omitempty" doc:"The ids of uploads."`
}
