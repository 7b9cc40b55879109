package gateway

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"
)

// cutText holds the text in a tool's result to limit characters, and says so
// where it cuts. All else stays whole: a cut image or structure would be invalid.
func cutText(result json.RawMessage, limit int) json.RawMessage {
	if len(result) <= limit {
		return result
	}
	members := objectOf(result)
	var blocks []json.RawMessage
	if json.Unmarshal(members["content"], &blocks) != nil {
		return result
	}
	var kept []json.RawMessage
	total, noteAt := 0, 0
	for _, block := range blocks {
		text, rewrite := textOf(block)
		room, length := limit-total, utf8.RuneCountInString(text)
		total += length
		switch {
		case length <= max(room, 0):
			kept = append(kept, block)
		case room > 0:
			kept = append(kept, rewrite(firstCharacters(text, room)))
		}
		if room >= 0 && length > room {
			noteAt = len(kept)
		}
	}
	if total <= limit {
		return result
	}
	note := textBlock{"text", fmt.Sprintf("[mcpprep cut this result here: it shows %d of %d characters. Ask for less, or raise --max-text.]", limit, total)}
	members["content"] = encode(slices.Insert(kept, noteAt, encode(note)))
	return encode(members)
}

// textOf returns the text in a block, and a way to make the same block with another.
func textOf(block json.RawMessage) (string, func(string) json.RawMessage) {
	members := objectOf(block)
	if members.text("type") == "resource" {
		text, rewrite := textOf(members["resource"])
		return text, func(shorter string) json.RawMessage { return with(block, "resource", rewrite(shorter)) }
	}
	return members.text("text"), func(shorter string) json.RawMessage {
		members["text"] = encode(shorter)
		return encode(members)
	}
}

func firstCharacters(text string, count int) string {
	for offset := range text {
		if count == 0 {
			return text[:offset]
		}
		count--
	}
	return text
}
