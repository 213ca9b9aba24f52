package timetable

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"parley/test/markdowntest"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	m.Run()
}

func table(t rapid.TB, line, zoneName string, makesUp bool) Timetable {
	t.Helper()
	times, err := Parse(line)
	zone, known := Zone(zoneName)
	if err != nil || !known {
		t.Fatalf("%s in %s: %v", line, zoneName, err)
	}
	return Timetable{Times: times, Zone: zone, MakesUp: makesUp}
}

func TestLIFE7PLAN3ATimeOfDayFiresOnceWhenTheClocksChange(t *testing.T) {
	for _, c := range []struct {
		line, zone, day string
		makesUp         bool
		want            string
	}{
		{"30 2 * * *", "Europe/Berlin", "2026-10-25", false, "02:30+02:00"},
		{"0,30 2 * * *", "Europe/Berlin", "2026-10-25", true, "02:00+02:00 02:30+02:00"},
		{"30 1-3 * * *", "Europe/Berlin", "2026-10-25", true, "01:30+02:00 02:30+02:00 02:30+01:00 03:30+01:00"},
		{"0 9 * * *", "Europe/Berlin", "2026-10-25", true, "09:00+01:00"},
		{"30 2 * * *", "Europe/Berlin", "2027-03-28", false, ""},
		{"30 2 * * *", "Europe/Berlin", "2027-03-28", true, "03:30+02:00"},
		{"0 2 * * *", "America/New_York", "2027-03-14", true, "03:00-04:00"},
		{"30 1-3 * * *", "Europe/Berlin", "2027-03-28", true, "01:30+01:00 03:30+02:00"},
		// These change at midnight, and by half an hour.
		{"@daily", "America/Santiago", "2026-09-06", true, "01:00-03:00"},
		{"45 1 * * *", "Australia/Lord_Howe", "2027-04-04", true, "01:45+11:00"},
		{"0 9 * * *", "Europe/Berlin", "2040-12-31", true, "09:00+01:00"},
	} {
		tt := table(t, c.line, c.zone, c.makesUp)
		noon, _ := time.ParseInLocation(time.DateTime, c.day+" 12:00:00", tt.Zone)
		var fired []string
		for last := noon.Add(-14 * time.Hour); last.Before(noon); last = last.Add(time.Minute) {
			if tick := tt.Newest(last, last.Add(time.Minute)); tick.Format(time.DateOnly) == c.day {
				fired = append(fired, tick.Format("15:04-07:00"))
			}
		}
		if got := strings.Join(fired, " "); got != c.want {
			t.Errorf("%s in %s on %s fired at %q, want %q", c.line, c.zone, c.day, got, c.want)
		}
	}
}

func TestPLAN3ADailyLineFiresOnceOnEveryDayOfAnyYear(t *testing.T) {
	zones := []string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Europe/Dublin", "Asia/Kolkata", "UTC"}
	rapid.Check(t, func(t *rapid.T) {
		line := fmt.Sprintf("%d %d * * *", rapid.IntRange(0, 59).Draw(t, "minute"), rapid.IntRange(0, 4).Draw(t, "hour"))
		tt := table(t, line, rapid.SampledFrom(zones).Draw(t, "zone"), true)
		year := rapid.IntRange(2026, 2045).Draw(t, "year")
		for i, tick := range tt.Upcoming(time.Date(year, 1, 1, 0, 0, -1, 0, tt.Zone), 370) {
			if want := time.Date(year, 1, 1+i, 0, 0, 0, 0, time.UTC); tick.YearDay() != want.YearDay() {
				t.Fatalf("tick %d is at %s", i, tick)
			}
		}
	})
}

func TestPLAN4AnyTwoNeighbouringTimesCountForTheGap(t *testing.T) {
	for line, want := range map[string]string{
		"* * * * *": "00:00 00:01", "0,1 * * * *": "00:00 00:01", "*/7 * * * *": "00:56 01:00",
		"0,58 9,10 1 1 *": "09:58 10:00", "1,59 0,23 * * *": "23:59 00:01", "1,59 0,23 13 * 5": "23:59 00:01",
		"*/5 * * * *": "", "0,58 9 * * *": "", "1,59 0,23 * * 1": "", "@hourly": "", "0 0 29 2 *": "",
	} {
		got := ""
		if first, second, found := Closer(table(t, line, "UTC", true).Times, 5*time.Minute); found {
			got = first.Format("15:04 ") + second.Format("15:04")
		}
		if got != want {
			t.Errorf("%s has the times %q, want %q", line, got, want)
		}
	}
	for _, line := range []string{"0 0 30 2 *", "0 0 31 4,6 *"} {
		if _, err := Parse(line); !errors.Is(err, ErrNever) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestPLAN2ACronLineIsReadAsChatClientsSendIt(t *testing.T) {
	for want, texts := range map[Typed][]string{
		{Line: "0 9 * * 1", Rest: "Sum up *all* of it"}: {
			"0 9 * * 1 ", "`0 9 * * 1` ", `0 9 \* \* 1 `, "0 9 _ _ 1 ", "0 9 ** 1 ", "0 9 ** ** 1 ", "**0 9 * * 1** ",
			"_0 9 * * 1_: ", "“0 9 * * 1” - ", "```\n0 9 * * 1\n```\n", "```cron\r\n0 9 * * 1\r\n```\r\n",
			"0\u00a09 ∗ ＊ 1\n", "0 9 * * 1` ", "0 9 * *1 ",
		},
		{Line: "*/15 * * * *", Rest: "Sum up *all* of it"}: {
			"*/15 * * * * ", "**/15 ** * * * ", "_/15 _ _ _ * ", "*/15 **** ", "*/15* * * * ", `\*/15 \* \* \* \* `,
			"/15 * * * * ",
		},
		{Line: "0 9 * * mon-fri", Zone: "America/New_York", Rest: "Sum up *all* of it"}: {
			"0 9 * * MON–FRI America/New_York ", "`0 9 * * Mon-Fri` in `America/New_York`: ",
			"CRON_TZ=America/New_York 0 9 * * mon-fri ", `0 9 \* \* mon--fri (America/New\_York) `,
			"```\n0 9 * * mon-fri\n```\nAmerica/New_York ",
		},
		{Line: "@daily", Zone: "PST", Rest: "Sum up *all* of it"}: {"@daily PST ", "*@Daily* PST, "},
	} {
		for _, text := range texts {
			if got, _ := Cut(text + want.Rest); got != want {
				t.Errorf("%q is read as %+v", text, got)
			}
		}
	}
	for _, task := range []string{"5 things to do", "in docs/api, fix links", "src/main is to be built", "* one\n* two"} {
		if got, _ := Cut("0 9 * * *\n" + task); got != (Typed{Line: "0 9 * * *", Rest: task}) {
			t.Errorf("%q is read as %+v", task, got)
		}
	}
	for _, text := range []string{"", "every Monday", "0 9 1 report", "0 0 9 * * ? report", "0 0 9 * * MON-FRI report"} {
		if got, ok := Cut(text); ok {
			t.Errorf("%q is read as %+v", text, got)
		}
	}
}

func TestPLAN2AZoneIsANameAndNeverAPath(t *testing.T) {
	for name, want := range map[string]string{
		"europe/berlin": "Europe/Berlin", "AMERICA/NEW_YORK": "America/New_York", "utc": "UTC", "us/pacific": "US/Pacific",
		"America/Port-au-Prince": "America/Port-au-Prince", "EST": "", "Local": "", "": "", "../UTC": "", "Europe/Berln": "",
	} {
		if zone, ok := Zone(name); ok != (want != "") || ok && zone.String() != want {
			t.Errorf("%q is %v, want %q", name, zone, want)
		}
	}
}

func TestPLAN2NoManglingChangesALine(t *testing.T) {
	fields := rapid.SliceOfN(rapid.SampledFrom([]string{"*", "*/2", "1", "1-5", "2,4"}), 5, 5)
	rapid.Check(t, func(t *rapid.T) {
		line := strings.Join(fields.Draw(t, "fields"), " ")
		star := rapid.SampledFrom([]string{"*", `\*`, "_", "**", "∗"}).Draw(t, "star")
		space := rapid.SampledFrom([]string{" ", "  ", "\u00a0", "\t"}).Draw(t, "space")
		mark := rapid.SampledFrom([]string{"", "`", "```", `"`, "*", "**", "_"}).Draw(t, "mark")
		text := mark + strings.NewReplacer("*", star, " ", space).Replace(line) + mark + " Report."
		if got, _ := Cut(text); got != (Typed{Line: line, Rest: "Report."}) {
			t.Fatalf("%q is read as %+v", text, got)
		}
	})
}

func FuzzCut(f *testing.F) {
	f.Add("`*/15 9-17 * * mon-fri` in Europe/Berlin: report")
	f.Add("TZ=UTC **0 9 ** 1**")
	f.Fuzz(func(t *testing.T, text string) {
		typed, ok := Cut(text)
		times, err := Parse(typed.Line)
		if !ok || err != nil {
			return
		}
		if again, _ := Cut(typed.Line); again.Line != typed.Line {
			t.Errorf("%q is read again as %q", typed.Line, again.Line)
		}
		Closer(times, 5*time.Minute)
		zone, known := Zone(typed.Zone)
		if !known {
			return
		}
		ticks := Timetable{Times: times, Zone: zone, MakesUp: true}.Upcoming(time.Now(), 3)
		if !slices.IsSortedFunc(ticks, time.Time.Compare) {
			t.Errorf("%q fires at %v", typed.Line, ticks)
		}
	})
}
