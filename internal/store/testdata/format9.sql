-- A row in every table, as storage format 9 holds them.
INSERT INTO apps VALUES ('slack/echo', 'slack', 'T1', 'UBOT', 1, 2);
INSERT INTO messages VALUES ('slack/echo', 'C1', '1.2', 'echo', 'slack/echo C1 1.2', '{"text":"Hi."}', '', TRUE, 1, 2);
INSERT INTO claimed_threads VALUES ('slack/echo C1 1.2');
INSERT INTO refusals VALUES ('slack/echo', 'U2', 3);
INSERT INTO conversations (id, surface, workspace, channel, thread, agent, app, place, private, runtime, memory, model,
    state, created_at, updated_at)
VALUES ('old', 'slack', 'T1', 'C1', '1.2', 'echo', 'slack/echo', '#general', FALSE, 'claude', 'its-memory', 'opus',
    'asleep', 1000, 2000);
INSERT INTO inputs VALUES ('i1', 'old', '1.2', 'message', 'taken', '{"text":"Hi."}', 'mention', 't1', 1, 'review', 0);
INSERT INTO turns (id, conversation_id, first_seq, speaker, reached_model, ending, started_at, ended_at, sealed)
VALUES ('t1', 'old', 1, '{"id":"U1"}', TRUE, 'answered', 1000, 2000, TRUE);
INSERT INTO events VALUES ('old', 1, 't1', 'text', '{"text":"Hello."}', 1500, '');
INSERT INTO deliveries VALUES ('d1', 'lane', 'slack/echo', 'answer', '{}', 't1', '', FALSE, '', 1, '', 2, 'term');
INSERT INTO posts VALUES ('d1', 0, '1.3');
INSERT INTO picks VALUES ('C1', '1.2', 'echo', 1);
INSERT INTO withheld VALUES ('C1', '1.4');
INSERT INTO accounts VALUES ('ana', 'owner');
INSERT INTO identities VALUES ('slack:U1', 'ana');
INSERT INTO tickets VALUES ('hash', 'session', 'ana', '', 1, 2);
INSERT INTO logins VALUES ('slack:U1', 'anthropic', 'key', 'sealed', 1);
INSERT INTO payers VALUES ('shared/anthropic/key', TRUE, '');
INSERT INTO calls VALUES ('old', 't1', 'echo', 'slack:U1', 'shared/anthropic/key', 160, 900, 86400001500);
INSERT INTO spend VALUES (1, 'echo', 'slack:U1', 1, 160, 900);
INSERT INTO files VALUES ('f1', 'old', 'U1', 'F1', 'a.txt', 5, 9, '');
INSERT INTO snapshots VALUES ('old', 1, '{}', 'claude', 'its-memory', 1, FALSE);
INSERT INTO spared VALUES ('old', '{}');
INSERT INTO told VALUES ('old', 'host example.com');
INSERT INTO tokens VALUES ('k1', 'hash', 'ci', 'ana', '["read"]', '', 1, 0);
INSERT INTO schedules VALUES ('echo/0011223344556677', 1);
INSERT INTO firings VALUES ('echo/0011223344556677/1', 'echo', '{"text":"Report."}', 1);
INSERT INTO occurred VALUES ('sentry/echo/1', 9);
INSERT INTO asks VALUES ('a1', 'old', 't1', '{}', '', '', 'slack:U1', '', FALSE, '', FALSE, 1, 2);
INSERT INTO audit VALUES ('e1', 'ana', 'sign_in', 'ana', '', 1);
INSERT INTO rooms VALUES ('r1', 'room', 'r1', 'channel', '', 'r1', TRUE, 'ana', 'plans', '', '', '', '["echo"]', '', '',
    FALSE, 1, 1, 1);
INSERT INTO readers VALUES ('r1', 'ana');
INSERT INTO marks VALUES ('r1', 'ana', TRUE, 1);
INSERT INTO room_posts VALUES ('p1', 'r1', 'main', 'k', 'ana', '{"text":"petunia"}', '', 0, 1, 1);
INSERT INTO passages (id, room_id, text, terms, created_at) VALUES ('p1', 'r1', 'petunia', 'petunia', 1);
INSERT INTO health VALUES ('slack/echo', '', 1);
INSERT INTO nodes VALUES ('node', 'term', 4, 9);
INSERT INTO holds VALUES ('app slack/echo', 'node', 'term');
INSERT INTO river_job (args, kind, max_attempts) VALUES ('{"name":"index"}', 'chore', 1);
