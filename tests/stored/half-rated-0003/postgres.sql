-- The same study after `move`, as pg_dump wrote it.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.forbid_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' are append-only'; END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.adjudications (
    id integer NOT NULL,
    image_id integer NOT NULL,
    criterion_id integer,
    ruling text NOT NULL,
    note text NOT NULL,
    created_at timestamp without time zone NOT NULL
);
CREATE SEQUENCE public.adjudications_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.adjudications_id_seq OWNED BY public.adjudications.id;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.answers (
    id integer NOT NULL,
    judgment_id integer NOT NULL,
    criterion_id integer,
    question text NOT NULL,
    state text NOT NULL,
    value double precision,
    note text NOT NULL,
    CONSTRAINT ck_answers_state CHECK (((state = ANY (ARRAY['scored'::text, 'not_applicable'::text, 'cant_tell'::text])) OR (state = 'note'::text))),
    CONSTRAINT ck_answers_value CHECK (((state = 'scored'::text) = (value IS NOT NULL)))
);
CREATE SEQUENCE public.answers_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.answers_id_seq OWNED BY public.answers.id;
CREATE TABLE public.blocks (
    id integer NOT NULL,
    token text NOT NULL,
    task text NOT NULL,
    purpose text NOT NULL,
    slot_id integer,
    rater_id integer NOT NULL,
    prompt_id integer NOT NULL,
    reference_ids json NOT NULL,
    criterion_ids json NOT NULL,
    created_at timestamp without time zone NOT NULL,
    completed_at timestamp without time zone
);
CREATE SEQUENCE public.blocks_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.blocks_id_seq OWNED BY public.blocks.id;
CREATE TABLE public.criteria (
    id integer NOT NULL,
    prompt_id integer,
    key text NOT NULL,
    version integer NOT NULL,
    kind text NOT NULL,
    status text NOT NULL,
    "position" integer NOT NULL,
    label text NOT NULL,
    text text NOT NULL,
    created_at timestamp without time zone NOT NULL,
    CONSTRAINT ck_criteria_kind CHECK ((kind = ANY (ARRAY['checklist'::text, 'rubric'::text, 'generic'::text, 'overall'::text]))),
    CONSTRAINT ck_criteria_status CHECK ((status = ANY (ARRAY['current'::text, 'superseded'::text, 'dropped'::text])))
);
CREATE SEQUENCE public.criteria_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.criteria_id_seq OWNED BY public.criteria.id;
CREATE TABLE public.crowds (
    id integer NOT NULL,
    token_hash text NOT NULL,
    places integer NOT NULL,
    quota integer,
    consent text NOT NULL,
    code text NOT NULL,
    languages json NOT NULL,
    closed boolean NOT NULL,
    created_at timestamp without time zone NOT NULL
);
CREATE SEQUENCE public.crowds_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.crowds_id_seq OWNED BY public.crowds.id;
CREATE TABLE public.events (
    id integer NOT NULL,
    kind text NOT NULL,
    plan_id integer,
    rater_id integer,
    details json NOT NULL,
    created_at timestamp without time zone NOT NULL
);
CREATE SEQUENCE public.events_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.events_id_seq OWNED BY public.events.id;
CREATE TABLE public.files (
    sha256 text NOT NULL,
    pixels text NOT NULL,
    width integer NOT NULL,
    height integer NOT NULL,
    path text NOT NULL
);
CREATE TABLE public.gold_answers (
    image_id integer NOT NULL,
    criterion_id integer NOT NULL,
    use text NOT NULL,
    state text NOT NULL,
    value double precision,
    feedback text NOT NULL,
    CONSTRAINT ck_gold_answers_state CHECK ((state = ANY (ARRAY['scored'::text, 'not_applicable'::text, 'cant_tell'::text]))),
    CONSTRAINT ck_gold_answers_use CHECK ((use = ANY (ARRAY['practice'::text, 'qualification'::text, 'gold'::text]))),
    CONSTRAINT ck_gold_answers_value CHECK (((state = 'scored'::text) = (value IS NOT NULL)))
);
CREATE TABLE public.images (
    id integer NOT NULL,
    prompt_id integer NOT NULL,
    system_id integer NOT NULL,
    sample text NOT NULL,
    file_sha256 text,
    details json NOT NULL
);
CREATE SEQUENCE public.images_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.images_id_seq OWNED BY public.images.id;
CREATE TABLE public.invites (
    id integer NOT NULL,
    rater_id integer,
    token_hash text NOT NULL,
    created_at timestamp without time zone NOT NULL,
    revoked_at timestamp without time zone
);
CREATE SEQUENCE public.invites_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.invites_id_seq OWNED BY public.invites.id;
CREATE TABLE public.items (
    id integer NOT NULL,
    token text NOT NULL,
    block_id integer NOT NULL,
    "position" integer NOT NULL,
    image_id integer,
    other_image_id integer,
    reference_id integer,
    same_ids json NOT NULL
);
CREATE SEQUENCE public.items_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.items_id_seq OWNED BY public.items.id;
CREATE TABLE public.judge_failures (
    judge_id integer NOT NULL,
    image_id integer NOT NULL,
    reason text NOT NULL
);
CREATE TABLE public.judge_scores (
    judge_id integer NOT NULL,
    image_id integer NOT NULL,
    criterion_id integer NOT NULL,
    state text NOT NULL,
    value double precision,
    reason text NOT NULL,
    CONSTRAINT ck_judge_scores_state CHECK ((state = ANY (ARRAY['scored'::text, 'not_applicable'::text, 'cant_tell'::text]))),
    CONSTRAINT ck_judge_scores_value CHECK (((state = 'scored'::text) = (value IS NOT NULL)))
);
CREATE TABLE public.judges (
    id integer NOT NULL,
    name text NOT NULL,
    low double precision,
    high double precision,
    details json NOT NULL
);
CREATE SEQUENCE public.judges_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.judges_id_seq OWNED BY public.judges.id;
CREATE TABLE public.judgments (
    id integer NOT NULL,
    uid text NOT NULL,
    task text NOT NULL,
    rater_id integer NOT NULL,
    item_id integer,
    image_id integer,
    same_as_id integer,
    sitting text NOT NULL,
    revision integer NOT NULL,
    partial boolean NOT NULL,
    comment text NOT NULL,
    flag text NOT NULL,
    seconds double precision,
    created_at timestamp without time zone NOT NULL
);
CREATE SEQUENCE public.judgments_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.judgments_id_seq OWNED BY public.judgments.id;
CREATE TABLE public.places (
    id integer NOT NULL,
    plan_id integer NOT NULL,
    slot_id integer NOT NULL,
    rater_id integer,
    block_id integer,
    free_at timestamp without time zone
);
CREATE SEQUENCE public.places_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.places_id_seq OWNED BY public.places.id;
CREATE TABLE public.plans (
    id integer NOT NULL,
    task text NOT NULL,
    status text NOT NULL,
    settings json NOT NULL,
    created_at timestamp without time zone NOT NULL,
    CONSTRAINT ck_plans_status CHECK ((status = ANY (ARRAY['active'::text, 'closed'::text, 'replaced'::text])))
);
CREATE SEQUENCE public.plans_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.plans_id_seq OWNED BY public.plans.id;
CREATE TABLE public.prompt_references (
    id integer NOT NULL,
    prompt_id integer NOT NULL,
    system_id integer,
    "position" integer NOT NULL,
    kind text NOT NULL,
    title text NOT NULL,
    text text NOT NULL,
    file_sha256 text,
    retired boolean NOT NULL,
    details json NOT NULL,
    CONSTRAINT ck_prompt_references_kind CHECK ((kind = ANY (ARRAY['picture'::text, 'passage'::text])))
);
CREATE SEQUENCE public.prompt_references_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.prompt_references_id_seq OWNED BY public.prompt_references.id;
CREATE TABLE public.prompts (
    id integer NOT NULL,
    key text NOT NULL,
    text text NOT NULL,
    split text NOT NULL,
    tags json NOT NULL,
    source_format text NOT NULL,
    source json NOT NULL,
    CONSTRAINT ck_prompts_split CHECK ((split = ANY (ARRAY['audit'::text, 'train'::text])))
);
CREATE SEQUENCE public.prompts_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.prompts_id_seq OWNED BY public.prompts.id;
CREATE TABLE public.protocol_versions (
    id integer NOT NULL,
    content json NOT NULL,
    created_at timestamp without time zone NOT NULL
);
CREATE SEQUENCE public.protocol_versions_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.protocol_versions_id_seq OWNED BY public.protocol_versions.id;
CREATE TABLE public.rater_tallies (
    rater_id integer NOT NULL,
    on_page integer NOT NULL,
    imported integer NOT NULL,
    seconds double precision NOT NULL,
    first_seen timestamp without time zone,
    last_seen timestamp without time zone,
    newest_judgment integer NOT NULL
);
CREATE TABLE public.raters (
    id integer NOT NULL,
    name text NOT NULL,
    simulated boolean NOT NULL,
    languages json NOT NULL,
    tasks json NOT NULL,
    excluded boolean NOT NULL,
    admitted boolean NOT NULL,
    crowd_id integer,
    worker text,
    created_at timestamp without time zone NOT NULL
);
CREATE SEQUENCE public.raters_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.raters_id_seq OWNED BY public.raters.id;
CREATE TABLE public.recordings (
    key text NOT NULL,
    request json NOT NULL,
    reply json NOT NULL,
    created_at timestamp without time zone NOT NULL
);
CREATE TABLE public.run_failures (
    run_id integer NOT NULL,
    prompt_id integer NOT NULL,
    sample text NOT NULL,
    reason text NOT NULL
);
CREATE TABLE public.runs (
    id integer NOT NULL,
    step text NOT NULL,
    name text NOT NULL,
    settings json NOT NULL,
    created_at timestamp without time zone NOT NULL
);
CREATE SEQUENCE public.runs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.runs_id_seq OWNED BY public.runs.id;
CREATE TABLE public.slots (
    id integer NOT NULL,
    plan_id integer NOT NULL,
    wave integer NOT NULL,
    "position" integer NOT NULL,
    prompt_id integer NOT NULL,
    language text NOT NULL,
    screens json NOT NULL,
    reference_ids json NOT NULL,
    size integer NOT NULL,
    loss text
);
CREATE SEQUENCE public.slots_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.slots_id_seq OWNED BY public.slots.id;
CREATE TABLE public.study_identity (
    uid text NOT NULL
);
CREATE TABLE public.system_tallies (
    system_id integer NOT NULL,
    images integer NOT NULL,
    judged integer NOT NULL,
    rated integer NOT NULL,
    newest_image integer NOT NULL
);
CREATE TABLE public.systems (
    id integer NOT NULL,
    name text NOT NULL
);
CREATE SEQUENCE public.systems_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.systems_id_seq OWNED BY public.systems.id;
CREATE TABLE public.trajectories (
    system_id integer NOT NULL,
    prompt_id integer NOT NULL,
    refined_prompt text NOT NULL,
    searched boolean NOT NULL,
    messages json NOT NULL,
    searches json NOT NULL,
    reward double precision,
    accepted boolean
);
ALTER TABLE ONLY public.adjudications ALTER COLUMN id SET DEFAULT nextval('public.adjudications_id_seq'::regclass);
ALTER TABLE ONLY public.answers ALTER COLUMN id SET DEFAULT nextval('public.answers_id_seq'::regclass);
ALTER TABLE ONLY public.blocks ALTER COLUMN id SET DEFAULT nextval('public.blocks_id_seq'::regclass);
ALTER TABLE ONLY public.criteria ALTER COLUMN id SET DEFAULT nextval('public.criteria_id_seq'::regclass);
ALTER TABLE ONLY public.crowds ALTER COLUMN id SET DEFAULT nextval('public.crowds_id_seq'::regclass);
ALTER TABLE ONLY public.events ALTER COLUMN id SET DEFAULT nextval('public.events_id_seq'::regclass);
ALTER TABLE ONLY public.images ALTER COLUMN id SET DEFAULT nextval('public.images_id_seq'::regclass);
ALTER TABLE ONLY public.invites ALTER COLUMN id SET DEFAULT nextval('public.invites_id_seq'::regclass);
ALTER TABLE ONLY public.items ALTER COLUMN id SET DEFAULT nextval('public.items_id_seq'::regclass);
ALTER TABLE ONLY public.judges ALTER COLUMN id SET DEFAULT nextval('public.judges_id_seq'::regclass);
ALTER TABLE ONLY public.judgments ALTER COLUMN id SET DEFAULT nextval('public.judgments_id_seq'::regclass);
ALTER TABLE ONLY public.places ALTER COLUMN id SET DEFAULT nextval('public.places_id_seq'::regclass);
ALTER TABLE ONLY public.plans ALTER COLUMN id SET DEFAULT nextval('public.plans_id_seq'::regclass);
ALTER TABLE ONLY public.prompt_references ALTER COLUMN id SET DEFAULT nextval('public.prompt_references_id_seq'::regclass);
ALTER TABLE ONLY public.prompts ALTER COLUMN id SET DEFAULT nextval('public.prompts_id_seq'::regclass);
ALTER TABLE ONLY public.protocol_versions ALTER COLUMN id SET DEFAULT nextval('public.protocol_versions_id_seq'::regclass);
ALTER TABLE ONLY public.raters ALTER COLUMN id SET DEFAULT nextval('public.raters_id_seq'::regclass);
ALTER TABLE ONLY public.runs ALTER COLUMN id SET DEFAULT nextval('public.runs_id_seq'::regclass);
ALTER TABLE ONLY public.slots ALTER COLUMN id SET DEFAULT nextval('public.slots_id_seq'::regclass);
ALTER TABLE ONLY public.systems ALTER COLUMN id SET DEFAULT nextval('public.systems_id_seq'::regclass);
INSERT INTO public.alembic_version VALUES
	('0003');
INSERT INTO public.answers VALUES
	(1, 1, 19, '', 'scored', 2.5, ''),
	(2, 1, 20, '', 'scored', 2.5, ''),
	(3, 1, 21, '', 'scored', 2.5, ''),
	(4, 1, 1, '', 'scored', 2.5, ''),
	(5, 1, 2, '', 'scored', 2.5, ''),
	(6, 1, 3, '', 'scored', 2.5, ''),
	(7, 1, 4, '', 'scored', 2.5, ''),
	(8, 1, 5, '', 'scored', 2.5, ''),
	(9, 1, 6, '', 'scored', 2.5, ''),
	(10, 1, 7, '', 'scored', 2.5, ''),
	(11, 1, 8, '', 'scored', 2.5, ''),
	(12, 2, 19, '', 'scored', 1.5, ''),
	(13, 2, 20, '', 'scored', 1.5, ''),
	(14, 2, 21, '', 'scored', 1.5, ''),
	(15, 2, 1, '', 'scored', 1.5, ''),
	(16, 2, 2, '', 'scored', 1.5, ''),
	(17, 2, 3, '', 'scored', 1.5, ''),
	(18, 2, 4, '', 'scored', 1.5, ''),
	(19, 2, 5, '', 'scored', 1.5, ''),
	(20, 2, 6, '', 'scored', 1.5, ''),
	(21, 2, 7, '', 'scored', 1.5, ''),
	(22, 2, 8, '', 'scored', 1.5, ''),
	(23, 3, 10, '', 'scored', 0, ''),
	(24, 3, 11, '', 'scored', 0, ''),
	(25, 3, 12, '', 'scored', 0, ''),
	(26, 3, 1, '', 'scored', 0, ''),
	(27, 3, 2, '', 'scored', 0, ''),
	(28, 3, 3, '', 'scored', 0, ''),
	(29, 3, 4, '', 'scored', 0, ''),
	(30, 3, 5, '', 'scored', 0, ''),
	(31, 3, 6, '', 'scored', 0, ''),
	(32, 4, 10, '', 'scored', 1, ''),
	(33, 4, 11, '', 'scored', 1, ''),
	(34, 4, 12, '', 'scored', 1, ''),
	(35, 4, 1, '', 'scored', 1, ''),
	(36, 4, 2, '', 'scored', 1, ''),
	(37, 4, 3, '', 'scored', 1, ''),
	(38, 4, 4, '', 'scored', 1, ''),
	(39, 4, 5, '', 'scored', 1, ''),
	(40, 4, 6, '', 'scored', 1, ''),
	(41, 5, 19, '', 'scored', 1.5, ''),
	(42, 5, 20, '', 'scored', 1.5, ''),
	(43, 5, 21, '', 'scored', 1.5, ''),
	(44, 5, 1, '', 'scored', 1.5, ''),
	(45, 5, 2, '', 'scored', 1.5, ''),
	(46, 5, 3, '', 'scored', 1.5, ''),
	(47, 5, 4, '', 'scored', 1.5, ''),
	(48, 5, 5, '', 'scored', 1.5, ''),
	(49, 5, 6, '', 'scored', 1.5, ''),
	(50, 5, 7, '', 'scored', 1.5, ''),
	(51, 5, 8, '', 'scored', 1.5, ''),
	(52, 6, 19, '', 'scored', 2.5, ''),
	(53, 6, 20, '', 'scored', 2.5, ''),
	(54, 6, 21, '', 'scored', 2.5, ''),
	(55, 6, 1, '', 'scored', 2.5, ''),
	(56, 6, 2, '', 'scored', 2.5, ''),
	(57, 6, 3, '', 'scored', 2.5, ''),
	(58, 6, 4, '', 'scored', 2.5, ''),
	(59, 6, 5, '', 'scored', 2.5, ''),
	(60, 6, 6, '', 'scored', 2.5, ''),
	(61, 6, 7, '', 'scored', 2.5, ''),
	(62, 6, 8, '', 'scored', 2.5, ''),
	(63, 7, 10, '', 'scored', 0, ''),
	(64, 7, 11, '', 'scored', 0, ''),
	(65, 7, 12, '', 'scored', 0, ''),
	(66, 7, 1, '', 'scored', 0, ''),
	(67, 7, 2, '', 'scored', 0, ''),
	(68, 7, 3, '', 'scored', 0, ''),
	(69, 7, 4, '', 'scored', 0, ''),
	(70, 7, 5, '', 'scored', 0, ''),
	(71, 7, 6, '', 'scored', 0, ''),
	(72, 8, 10, '', 'scored', 1, ''),
	(73, 8, 11, '', 'scored', 1, ''),
	(74, 8, 12, '', 'scored', 1, ''),
	(75, 8, 1, '', 'scored', 1, ''),
	(76, 8, 2, '', 'scored', 1, ''),
	(77, 8, 3, '', 'scored', 1, ''),
	(78, 8, 4, '', 'scored', 1, ''),
	(79, 8, 5, '', 'scored', 1, ''),
	(80, 8, 6, '', 'scored', 1, ''),
	(81, 9, 16, '', 'scored', 3, ''),
	(82, 9, 17, '', 'scored', 3, ''),
	(83, 9, 18, '', 'scored', 3, ''),
	(84, 9, 1, '', 'scored', 3, ''),
	(85, 9, 2, '', 'scored', 3, ''),
	(86, 9, 3, '', 'scored', 3, ''),
	(87, 9, 4, '', 'scored', 3, ''),
	(88, 9, 5, '', 'scored', 3, ''),
	(89, 9, 6, '', 'scored', 3, '');
INSERT INTO public.blocks VALUES
	(1, '69f1d81391187fd6e5401adb', 'score', 'plan', 1, 1, 4, '[3, 4]', '[19, 20, 21, 1, 2, 3, 4, 5, 6, 7, 8]', '2026-12-26 07:17:38.92978', '2026-12-26 07:17:38.970316'),
	(2, '0c655b6b502f1be6cb628833', 'score', 'plan', 2, 1, 1, '[]', '[10, 11, 12, 1, 2, 3, 4, 5, 6]', '2026-12-26 07:17:38.982355', '2026-12-26 07:17:39.00569'),
	(3, '7913eb2cf9b76393ab849a59', 'score', 'plan', 1, 2, 4, '[3, 4]', '[19, 20, 21, 1, 2, 3, 4, 5, 6, 7, 8]', '2026-12-26 07:17:39.017947', '2026-12-26 07:17:39.026156'),
	(4, 'f238115708fe8401cf7b1190', 'score', 'plan', 2, 2, 1, '[]', '[10, 11, 12, 1, 2, 3, 4, 5, 6]', '2026-12-26 07:17:39.031763', '2026-12-26 07:17:39.050318'),
	(5, '9e4dfcfc864ba9fe1064f63d', 'score', 'plan', 3, 1, 3, '[]', '[16, 17, 18, 1, 2, 3, 4, 5, 6]', '2026-12-26 07:17:39.058241', NULL);
INSERT INTO public.criteria VALUES
	(1, NULL, 'rubric:prompt_faithfulness', 1, 'generic', 'current', 0, 'Faithfulness', 'It shows everything that was asked for.', '2026-12-26 07:17:38.139231'),
	(2, NULL, 'rubric:image_quality', 1, 'generic', 'current', 1, 'Image quality', 'It is clean and sharp, with no artefacts.', '2026-12-26 07:17:38.139244'),
	(3, NULL, 'rubric:text_rendering', 1, 'generic', 'current', 2, 'Text', 'Any lettering is legible and correct.', '2026-12-26 07:17:38.139247'),
	(4, NULL, 'rubric:ai_naturalness', 1, 'generic', 'current', 3, 'Naturalness', 'Nothing gives it away as machine-made.', '2026-12-26 07:17:38.139249'),
	(5, NULL, 'rubric:composition_and_aesthetics', 1, 'generic', 'current', 4, 'Composition', 'It is well arranged and pleasing.', '2026-12-26 07:17:38.139253'),
	(6, NULL, 'rubric:physical_plausibility', 1, 'generic', 'current', 5, 'Plausibility', 'Shapes, light and support are physically possible.', '2026-12-26 07:17:38.139255'),
	(7, NULL, 'visual_reference_evaluation', 1, 'generic', 'current', 6, 'Reference pictures', 'The subject matches the reference pictures.', '2026-12-26 07:17:38.139257'),
	(8, NULL, 'text_reference_evaluation', 1, 'generic', 'current', 7, 'Reference notes', 'It gets the facts in the notes right.', '2026-12-26 07:17:38.139259'),
	(9, NULL, 'overall', 1, 'overall', 'current', 8, 'Overall', '', '2026-12-26 07:17:38.139262'),
	(10, 1, 'checklist:0', 1, 'checklist', 'current', 0, '', 'count > 3', '2026-12-26 07:17:38.347074'),
	(11, 1, 'checklist:1', 1, 'checklist', 'current', 1, '', 'count < 3', '2026-12-26 07:17:38.34709'),
	(12, 1, 'rubric:shape', 1, 'rubric', 'current', 2, 'Shape', 'The right shape.', '2026-12-26 07:17:38.347094'),
	(13, 2, 'checklist:0', 1, 'checklist', 'current', 0, '', 'count > 3', '2026-12-26 07:17:38.347097'),
	(14, 2, 'checklist:1', 1, 'checklist', 'current', 1, '', 'count < 3', '2026-12-26 07:17:38.347099'),
	(15, 2, 'rubric:shape', 1, 'rubric', 'current', 2, 'Shape', 'The right shape.', '2026-12-26 07:17:38.347102'),
	(16, 3, 'checklist:0', 1, 'checklist', 'current', 0, '', 'count > 3', '2026-12-26 07:17:38.347104'),
	(17, 3, 'checklist:1', 1, 'checklist', 'current', 1, '', 'count < 3', '2026-12-26 07:17:38.347106'),
	(18, 3, 'rubric:shape', 1, 'rubric', 'current', 2, 'Shape', 'The right shape.', '2026-12-26 07:17:38.347109'),
	(19, 4, 'checklist:0', 1, 'checklist', 'current', 0, '', 'count > 3', '2026-12-26 07:17:38.347111'),
	(20, 4, 'checklist:1', 1, 'checklist', 'current', 1, '', 'count < 3', '2026-12-26 07:17:38.347114'),
	(21, 4, 'rubric:shape', 1, 'rubric', 'current', 2, 'Shape', 'The right shape.', '2026-12-26 07:17:38.347117');
INSERT INTO public.events VALUES
	(1, 'imported', NULL, NULL, '{"prompts": 4, "images": 8, "systems": 2, "judges": 1, "judge results": 8}', '2026-12-26 07:17:38.384336'),
	(2, 'planned', 1, NULL, '{"seed": 0, "raters": 2, "split": "audit", "references": "benchmark", "margin": 2.0, "epsilon": 5.0, "rule": "each system against kestrel_base", "waves": [{"systems": ["kestrel_base", "kestrel_tuned"], "contrasts": [["kestrel_base", "kestrel_tuned"]], "looks": [{"prompts": 4, "alpha": 0.05}], "boundaries": [], "exploratory": "", "exploratory_from": null, "late_contrasts": [], "late_boundaries": [], "newest_image": 8}], "known_systems": ["kestrel_base", "kestrel_tuned"]}', '2026-12-26 07:17:38.555422');
INSERT INTO public.files VALUES
	('68870dac836fcc5bda4d11728a0fffc890f9e129f27840e4fd642a59b47d3a8a', '6168fa857e21399d677ba592d8ad6d031e862a34805d7753ff61ea131ccd592c', 64, 48, 'images/68/68870dac836fcc5bda4d11728a0fffc890f9e129f27840e4fd642a59b47d3a8a.png'),
	('d8f6848416a687455f97306923f72368e49c16d097784685af5ec38a8a5d1b22', '600c14a5adb3a44e5802f59a277cab76d84786ac74b315e37de1e7416fbf12d4', 64, 48, 'images/d8/d8f6848416a687455f97306923f72368e49c16d097784685af5ec38a8a5d1b22.png'),
	('57e8ef61764106790d25d6f4b8b4ff0f5ac2c64deb697fe9a311bd14778b57db', 'cb38622fa1622295e6e1bd6f45baa6da8142a700bd8cf88016dedd53d8aefc5d', 8, 8, 'images/57/57e8ef61764106790d25d6f4b8b4ff0f5ac2c64deb697fe9a311bd14778b57db.png'),
	('a804fe9991f42d117ca9e25c6bf617a055929fc3e5b320a02e866cf04c9e9bed', '017012a9b746b194ec80e7a13066fa0b1fb11f3d664cb3459d6a49a1d9a4f761', 8, 8, 'images/a8/a804fe9991f42d117ca9e25c6bf617a055929fc3e5b320a02e866cf04c9e9bed.png'),
	('5c81d72bfbbae319c07de6da63c06967695714cc6255607d41ce678ce13d9b4e', '2ff6a21628f840fe3984acdac5e384ab3db0b11a1a90073933916fbddc0496dc', 8, 8, 'images/5c/5c81d72bfbbae319c07de6da63c06967695714cc6255607d41ce678ce13d9b4e.png'),
	('1182767922b4d31bd247efa721d5b4eeac56f225a32ab620370ac1f399eb305c', '4c973b323c64cbf693fe9d924ca143b23aef73043ae170f68cf72cf3b6aa9d5b', 8, 8, 'images/11/1182767922b4d31bd247efa721d5b4eeac56f225a32ab620370ac1f399eb305c.png'),
	('52b3fd53f8ed0219a6a4459a98a87fc0b7465f1867638678476483743ad031ae', '65def505b1abc82a8f38b1cd15b349c6d6a10fddac5f2e6506ba7bf188cce7d9', 8, 8, 'images/52/52b3fd53f8ed0219a6a4459a98a87fc0b7465f1867638678476483743ad031ae.png'),
	('baeeee8dc054a944c118c58719a6c0dc52460cfda2264544824ad1249929d2f9', 'c4212d91990fab460fde531e1a209262f92e8da7cc94b0c1675ec3779744ea22', 8, 8, 'images/ba/baeeee8dc054a944c118c58719a6c0dc52460cfda2264544824ad1249929d2f9.png'),
	('22fb01be4a9edb2c34471c3cb43c048dae0b589a15cfd3a6cedd60f30f930f70', '6a1cd29b3937d899ca56c31f128cd23a9f86d93a32c02dccfe08970a18246a7a', 8, 8, 'images/22/22fb01be4a9edb2c34471c3cb43c048dae0b589a15cfd3a6cedd60f30f930f70.png'),
	('491011361be427eca98e5d63a800737b9e083f4faaa6d8c32a64663bbfcb95e5', '153563f070b3da80f4ce90da1a04a75edee81e6f5185c13341129f26b1d76e42', 8, 8, 'images/49/491011361be427eca98e5d63a800737b9e083f4faaa6d8c32a64663bbfcb95e5.png');
INSERT INTO public.images VALUES
	(1, 1, 1, '', '57e8ef61764106790d25d6f4b8b4ff0f5ac2c64deb697fe9a311bd14778b57db', '{}'),
	(2, 1, 2, '', 'a804fe9991f42d117ca9e25c6bf617a055929fc3e5b320a02e866cf04c9e9bed', '{}'),
	(3, 2, 1, '', '5c81d72bfbbae319c07de6da63c06967695714cc6255607d41ce678ce13d9b4e', '{}'),
	(4, 2, 2, '', '1182767922b4d31bd247efa721d5b4eeac56f225a32ab620370ac1f399eb305c', '{}'),
	(5, 3, 1, '', '52b3fd53f8ed0219a6a4459a98a87fc0b7465f1867638678476483743ad031ae', '{}'),
	(6, 3, 2, '', 'baeeee8dc054a944c118c58719a6c0dc52460cfda2264544824ad1249929d2f9', '{}'),
	(7, 4, 1, '', '22fb01be4a9edb2c34471c3cb43c048dae0b589a15cfd3a6cedd60f30f930f70', '{}'),
	(8, 4, 2, '', '491011361be427eca98e5d63a800737b9e083f4faaa6d8c32a64663bbfcb95e5', '{}');
INSERT INTO public.invites VALUES
	(1, 1, '302a475422496897cb19c006d89673b56925e3af8fe4285938e59df0dbe6db0c', '2026-12-26 07:17:38.885186', NULL),
	(2, 2, 'dfd6e3330cbc14c38d5640db94aa06912aa5884b546c167a6608b63bb6ce1059', '2026-12-26 07:17:38.896707', NULL);
INSERT INTO public.items VALUES
	(1, 'c3f82dc308958bcb264353f2', 1, 0, 8, NULL, NULL, '[]'),
	(2, '05604c953c614e66b5cdb5be', 1, 1, 7, NULL, NULL, '[]'),
	(3, 'a92840c21c89ae82a746b2b8', 2, 0, 1, NULL, NULL, '[]'),
	(4, 'eae5f10c37f29697e45e0f2b', 2, 1, 2, NULL, NULL, '[]'),
	(5, 'c7eed8fcbf02ba5fe979a695', 3, 0, 7, NULL, NULL, '[]'),
	(6, '12cdaa3ecc92452b63be98c7', 3, 1, 8, NULL, NULL, '[]'),
	(7, '09460f0856845b3bc360f880', 4, 0, 1, NULL, NULL, '[]'),
	(8, '2b02c3d0ddad5d3fd9f967f4', 4, 1, 2, NULL, NULL, '[]'),
	(9, 'd120836c438fa9568f64cb2f', 5, 0, 6, NULL, NULL, '[]'),
	(10, '02a8387b582ff0712426a969', 5, 1, 5, NULL, NULL, '[]');
INSERT INTO public.judge_scores VALUES
	(1, 1, 10, 'scored', 0, 'verdict-of-the-judge'),
	(1, 1, 11, 'scored', 0, ''),
	(1, 1, 12, 'scored', 0, ''),
	(1, 1, 1, 'scored', 0, ''),
	(1, 1, 2, 'scored', 0, ''),
	(1, 1, 4, 'scored', 0, ''),
	(1, 1, 5, 'scored', 0, ''),
	(1, 1, 3, 'not_applicable', NULL, ''),
	(1, 1, 6, 'not_applicable', NULL, ''),
	(1, 1, 7, 'not_applicable', NULL, ''),
	(1, 3, 13, 'scored', 0.5, 'verdict-of-the-judge'),
	(1, 3, 14, 'scored', 0.5, ''),
	(1, 3, 15, 'scored', 0.5, ''),
	(1, 3, 1, 'scored', 0.5, ''),
	(1, 3, 2, 'scored', 0.5, ''),
	(1, 3, 4, 'scored', 0.5, ''),
	(1, 3, 5, 'scored', 0.5, ''),
	(1, 3, 3, 'not_applicable', NULL, ''),
	(1, 3, 6, 'not_applicable', NULL, ''),
	(1, 3, 7, 'not_applicable', NULL, ''),
	(1, 5, 16, 'scored', 1, 'verdict-of-the-judge'),
	(1, 5, 17, 'scored', 1, ''),
	(1, 5, 18, 'scored', 1, ''),
	(1, 5, 1, 'scored', 1, ''),
	(1, 5, 2, 'scored', 1, ''),
	(1, 5, 4, 'scored', 1, ''),
	(1, 5, 5, 'scored', 1, ''),
	(1, 5, 3, 'not_applicable', NULL, ''),
	(1, 5, 6, 'not_applicable', NULL, ''),
	(1, 5, 7, 'not_applicable', NULL, ''),
	(1, 7, 19, 'scored', 1.5, 'verdict-of-the-judge'),
	(1, 7, 20, 'scored', 1.5, ''),
	(1, 7, 21, 'scored', 1.5, ''),
	(1, 7, 1, 'scored', 1.5, ''),
	(1, 7, 2, 'scored', 1.5, ''),
	(1, 7, 4, 'scored', 1.5, ''),
	(1, 7, 5, 'scored', 1.5, ''),
	(1, 7, 3, 'not_applicable', NULL, ''),
	(1, 7, 6, 'not_applicable', NULL, ''),
	(1, 7, 7, 'not_applicable', NULL, ''),
	(1, 2, 10, 'scored', 1, 'verdict-of-the-judge'),
	(1, 2, 11, 'scored', 1, ''),
	(1, 2, 12, 'scored', 1, ''),
	(1, 2, 1, 'scored', 1, ''),
	(1, 2, 2, 'scored', 1, ''),
	(1, 2, 4, 'scored', 1, ''),
	(1, 2, 5, 'scored', 1, ''),
	(1, 2, 3, 'not_applicable', NULL, ''),
	(1, 2, 6, 'not_applicable', NULL, ''),
	(1, 2, 7, 'not_applicable', NULL, ''),
	(1, 4, 13, 'scored', 1.5, 'verdict-of-the-judge'),
	(1, 4, 14, 'scored', 1.5, ''),
	(1, 4, 15, 'scored', 1.5, ''),
	(1, 4, 1, 'scored', 1.5, ''),
	(1, 4, 2, 'scored', 1.5, ''),
	(1, 4, 4, 'scored', 1.5, ''),
	(1, 4, 5, 'scored', 1.5, ''),
	(1, 4, 3, 'not_applicable', NULL, ''),
	(1, 4, 6, 'not_applicable', NULL, ''),
	(1, 4, 7, 'not_applicable', NULL, ''),
	(1, 6, 16, 'scored', 2, 'verdict-of-the-judge'),
	(1, 6, 17, 'scored', 2, ''),
	(1, 6, 18, 'scored', 2, ''),
	(1, 6, 1, 'scored', 2, ''),
	(1, 6, 2, 'scored', 2, ''),
	(1, 6, 4, 'scored', 2, ''),
	(1, 6, 5, 'scored', 2, ''),
	(1, 6, 3, 'not_applicable', NULL, ''),
	(1, 6, 6, 'not_applicable', NULL, ''),
	(1, 6, 7, 'not_applicable', NULL, ''),
	(1, 8, 19, 'scored', 2.5, 'verdict-of-the-judge'),
	(1, 8, 20, 'scored', 2.5, ''),
	(1, 8, 21, 'scored', 2.5, ''),
	(1, 8, 1, 'scored', 2.5, ''),
	(1, 8, 2, 'scored', 2.5, ''),
	(1, 8, 4, 'scored', 2.5, ''),
	(1, 8, 5, 'scored', 2.5, ''),
	(1, 8, 3, 'not_applicable', NULL, ''),
	(1, 8, 6, 'not_applicable', NULL, ''),
	(1, 8, 7, 'not_applicable', NULL, '');
INSERT INTO public.judges VALUES
	(1, 'vlm', 0, 3, '{}');
INSERT INTO public.judgments VALUES
	(1, 'd0bc3c10104a46c5bfc00981ffc684e9', 'score', 1, 1, 8, NULL, '045c4eca-1', 1, false, '', '', NULL, '2026-12-26 07:17:38.962328'),
	(2, '31712036013e488bb773b4f68e163d92', 'score', 1, 2, 7, NULL, '045c4eca-1', 1, false, '', '', NULL, '2026-12-26 07:17:38.970677'),
	(3, 'c009f15dd7ca4129a914132c07178cfe', 'score', 1, 3, 1, NULL, '045c4eca-2', 1, false, '', '', NULL, '2026-12-26 07:17:38.998645'),
	(4, '7b8c77fc169447a7a86c0d2297bd52bf', 'score', 1, 4, 2, NULL, '045c4eca-2', 1, false, '', '', NULL, '2026-12-26 07:17:39.006273'),
	(5, '474a22e338dd450489b4237ec960c7c8', 'score', 2, 5, 7, NULL, '045c4eca-3', 1, false, '', '', NULL, '2026-12-26 07:17:39.022041'),
	(6, '27a9780328b4474fba2fa4f96b0131bc', 'score', 2, 6, 8, NULL, '045c4eca-3', 1, false, '', '', NULL, '2026-12-26 07:17:39.026495'),
	(7, 'd4c5bc4c51ea4027a94cbeea5a64a272', 'score', 2, 7, 1, NULL, '045c4eca-4', 1, false, '', '', NULL, '2026-12-26 07:17:39.042773'),
	(8, '9a047a6bcf554f6eaaae853e0a479664', 'score', 2, 8, 2, NULL, '045c4eca-4', 1, false, '', '', NULL, '2026-12-26 07:17:39.050623'),
	(9, '79b0c3d091704016b2be240907b203fe', 'score', 1, 9, 6, NULL, '045c4eca-5', 1, false, 'Stopped here', '', 12, '2026-12-26 07:17:39.06571');
INSERT INTO public.places VALUES
	(1, 1, 1, 1, 1, NULL),
	(2, 1, 1, 2, 3, NULL),
	(3, 1, 2, 1, 2, NULL),
	(4, 1, 2, 2, 4, NULL),
	(5, 1, 3, 1, 5, '2026-12-26 07:47:39.065277'),
	(6, 1, 3, NULL, NULL, '1970-01-01 00:00:00'),
	(7, 1, 4, NULL, NULL, '1970-01-01 00:00:00'),
	(8, 1, 4, NULL, NULL, '1970-01-01 00:00:00');
INSERT INTO public.plans VALUES
	(1, 'score', 'active', '{"seed": 0, "raters": 2, "split": "audit", "references": "benchmark", "margin": 2.0, "epsilon": 5.0, "rule": "each system against kestrel_base", "waves": [{"systems": ["kestrel_base", "kestrel_tuned"], "contrasts": [["kestrel_base", "kestrel_tuned"]], "looks": [{"prompts": 4, "alpha": 0.05}], "boundaries": [], "exploratory": "", "exploratory_from": null, "late_contrasts": [], "late_boundaries": [], "newest_image": 8}], "known_systems": ["kestrel_base", "kestrel_tuned"]}', '2026-12-26 07:17:38.519689');
INSERT INTO public.prompt_references VALUES
	(1, 2, NULL, 0, 'picture', 'A flag', '', '68870dac836fcc5bda4d11728a0fffc890f9e129f27840e4fd642a59b47d3a8a', false, '{"relative_path": "references/p1.png", "entity": "A flag"}'),
	(2, 2, NULL, 1, 'passage', 'Colours', 'Red comes first.', NULL, false, '{"entity": "Colours", "reasoning": "Red comes first."}'),
	(3, 4, NULL, 0, 'picture', 'A flag', '', 'd8f6848416a687455f97306923f72368e49c16d097784685af5ec38a8a5d1b22', false, '{"relative_path": "references/p3.png", "entity": "A flag"}'),
	(4, 4, NULL, 1, 'passage', 'Colours', 'Red comes first.', NULL, false, '{"entity": "Colours", "reasoning": "Red comes first."}');
INSERT INTO public.prompts VALUES
	(1, 'p0', 'Request 0', 'audit', '{"language": ["en"]}', 'searchgen', '{"bench_id": "p0", "user_prompt": "Request 0", "verification_checklist": ["count > 3", "count < 3"], "evaluation_rubric": {"shape": {"weight": 0.9, "description": "The right shape."}}, "subset": []}'),
	(2, 'p1', 'Request 1', 'audit', '{"subset": ["mini"], "language": ["en"]}', 'searchgen', '{"bench_id": "p1", "user_prompt": "Request 1", "verification_checklist": ["count > 3", "count < 3"], "evaluation_rubric": {"shape": {"weight": 0.9, "description": "The right shape."}}, "subset": ["mini"], "visual_reference_slots": [{"relative_path": "references/p1.png", "entity": "A flag"}], "text_knowledge_slots": [{"entity": "Colours", "reasoning": "Red comes first."}]}'),
	(3, 'p2', '一面飘扬的红色旗帜 <b>A${6*7}B</b> {{7*7}}', 'audit', '{"language": ["zh"]}', 'searchgen', '{"bench_id": "p2", "user_prompt": "\u4e00\u9762\u98d8\u626c\u7684\u7ea2\u8272\u65d7\u5e1c <b>A${6*7}B</b> {{7*7}}", "verification_checklist": ["count > 3", "count < 3"], "evaluation_rubric": {"shape": {"weight": 0.9, "description": "The right shape."}}, "subset": []}'),
	(4, 'p3', 'Request 3', 'audit', '{"subset": ["mini"], "language": ["en"]}', 'searchgen', '{"bench_id": "p3", "user_prompt": "Request 3", "verification_checklist": ["count > 3", "count < 3"], "evaluation_rubric": {"shape": {"weight": 0.9, "description": "The right shape."}}, "subset": ["mini"], "visual_reference_slots": [{"relative_path": "references/p3.png", "entity": "A flag"}], "text_knowledge_slots": [{"entity": "Colours", "reasoning": "Red comes first."}]}');
INSERT INTO public.protocol_versions VALUES
	(1, '{"name": "searchgen", "overall": "Overall9", "scale": {"low": 0.0, "high": 3.0, "step": 0.5}, "anchors": {"0.0": "Absent, or the image shows the opposite", "1.0": "Weak; only a trace of it is there", "2.0": "Mostly met, with a visible fault", "3.0": "Fully met"}, "instructions": "You will see a request and, one at a time, several images made for it. Score each image on every row.\n\nJudge only what you can see. The references show what the subject really looks like: trust them over your memory. A polished image can be wrong and a plain one right, so keep each row to its own question.\n\nUse a half point when an image falls between two anchors. If you cannot decide from the image and the references, answer \"can''t tell\" and do not guess.\n", "components": {"checklist": {"from": "checklist", "label": "Checklist", "question": "", "key": "", "weight": 1.0, "may_not_apply": false, "if_not_applicable": null, "needs": null}, "adaptive_rubric": {"from": "rubric", "label": "Rubric", "question": "", "key": "", "weight": 1.0, "may_not_apply": false, "if_not_applicable": null, "needs": null}, "prompt_faithfulness": {"from": null, "label": "Faithfulness", "question": "It shows everything that was asked for.", "key": "rubric:prompt_faithfulness", "weight": 1.0, "may_not_apply": false, "if_not_applicable": null, "needs": null}, "image_quality": {"from": null, "label": "Image quality", "question": "It is clean and sharp, with no artefacts.", "key": "rubric:image_quality", "weight": 1.0, "may_not_apply": false, "if_not_applicable": null, "needs": null}, "text_rendering": {"from": null, "label": "Text", "question": "Any lettering is legible and correct.", "key": "rubric:text_rendering", "weight": 1.0, "may_not_apply": true, "if_not_applicable": null, "needs": null}, "ai_naturalness": {"from": null, "label": "Naturalness", "question": "Nothing gives it away as machine-made.", "key": "rubric:ai_naturalness", "weight": 1.0, "may_not_apply": false, "if_not_applicable": null, "needs": null}, "composition_and_aesthetics": {"from": null, "label": "Composition", "question": "It is well arranged and pleasing.", "key": "rubric:composition_and_aesthetics", "weight": 1.0, "may_not_apply": false, "if_not_applicable": null, "needs": null}, "physical_plausibility": {"from": null, "label": "Plausibility", "question": "Shapes, light and support are physically possible.", "key": "rubric:physical_plausibility", "weight": 1.0, "may_not_apply": true, "if_not_applicable": null, "needs": null}, "visual_reference": {"from": null, "label": "Reference pictures", "question": "The subject matches the reference pictures.", "key": "visual_reference_evaluation", "weight": 1.0, "may_not_apply": false, "if_not_applicable": null, "needs": "picture"}, "text_reference": {"from": null, "label": "Reference notes", "question": "It gets the facts in the notes right.", "key": "text_reference_evaluation", "weight": 0.0, "may_not_apply": false, "if_not_applicable": null, "needs": "passage"}}, "aggregates": {"overall10": "mean_over_images", "mean_of_component_means": "mean_over_components"}}', '2026-12-26 07:17:38.14491');
INSERT INTO public.raters VALUES
	(1, 'simulated-1', true, '[]', '[]', false, false, NULL, NULL, '2026-12-26 07:17:38.879555'),
	(2, 'simulated-2', true, '[]', '[]', false, false, NULL, NULL, '2026-12-26 07:17:38.896174');
INSERT INTO public.slots VALUES
	(1, 1, 0, 0, 4, 'en', '[{"image_id": 7, "other_image_id": null, "reference_id": null, "same_ids": []}, {"image_id": 8, "other_image_id": null, "reference_id": null, "same_ids": []}]', '[3, 4]', 2, NULL),
	(2, 1, 0, 1, 1, 'en', '[{"image_id": 1, "other_image_id": null, "reference_id": null, "same_ids": []}, {"image_id": 2, "other_image_id": null, "reference_id": null, "same_ids": []}]', '[]', 2, NULL),
	(3, 1, 0, 2, 3, 'zh', '[{"image_id": 5, "other_image_id": null, "reference_id": null, "same_ids": []}, {"image_id": 6, "other_image_id": null, "reference_id": null, "same_ids": []}]', '[]', 2, NULL),
	(4, 1, 0, 3, 2, 'en', '[{"image_id": 3, "other_image_id": null, "reference_id": null, "same_ids": []}, {"image_id": 4, "other_image_id": null, "reference_id": null, "same_ids": []}]', '[1, 2]', 2, NULL);
INSERT INTO public.study_identity VALUES
	('045c4eca');
INSERT INTO public.system_tallies VALUES
	(1, 4, 4, 0, 7),
	(2, 4, 4, 0, 8);
INSERT INTO public.systems VALUES
	(1, 'kestrel_base'),
	(2, 'kestrel_tuned');
SELECT pg_catalog.setval('public.adjudications_id_seq', 1, false);
SELECT pg_catalog.setval('public.answers_id_seq', 90, false);
SELECT pg_catalog.setval('public.blocks_id_seq', 6, false);
SELECT pg_catalog.setval('public.criteria_id_seq', 22, false);
SELECT pg_catalog.setval('public.crowds_id_seq', 1, false);
SELECT pg_catalog.setval('public.events_id_seq', 3, false);
SELECT pg_catalog.setval('public.images_id_seq', 9, false);
SELECT pg_catalog.setval('public.invites_id_seq', 3, false);
SELECT pg_catalog.setval('public.items_id_seq', 11, false);
SELECT pg_catalog.setval('public.judges_id_seq', 2, false);
SELECT pg_catalog.setval('public.judgments_id_seq', 10, false);
SELECT pg_catalog.setval('public.places_id_seq', 9, false);
SELECT pg_catalog.setval('public.plans_id_seq', 2, false);
SELECT pg_catalog.setval('public.prompt_references_id_seq', 5, false);
SELECT pg_catalog.setval('public.prompts_id_seq', 5, false);
SELECT pg_catalog.setval('public.protocol_versions_id_seq', 2, false);
SELECT pg_catalog.setval('public.raters_id_seq', 3, false);
SELECT pg_catalog.setval('public.runs_id_seq', 1, false);
SELECT pg_catalog.setval('public.slots_id_seq', 5, false);
SELECT pg_catalog.setval('public.systems_id_seq', 3, false);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.adjudications
    ADD CONSTRAINT pk_adjudications PRIMARY KEY (id);
ALTER TABLE ONLY public.answers
    ADD CONSTRAINT pk_answers PRIMARY KEY (id);
ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT pk_blocks PRIMARY KEY (id);
ALTER TABLE ONLY public.criteria
    ADD CONSTRAINT pk_criteria PRIMARY KEY (id);
ALTER TABLE ONLY public.crowds
    ADD CONSTRAINT pk_crowds PRIMARY KEY (id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT pk_events PRIMARY KEY (id);
ALTER TABLE ONLY public.files
    ADD CONSTRAINT pk_files PRIMARY KEY (sha256);
ALTER TABLE ONLY public.gold_answers
    ADD CONSTRAINT pk_gold_answers PRIMARY KEY (image_id, criterion_id);
ALTER TABLE ONLY public.images
    ADD CONSTRAINT pk_images PRIMARY KEY (id);
ALTER TABLE ONLY public.invites
    ADD CONSTRAINT pk_invites PRIMARY KEY (id);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT pk_items PRIMARY KEY (id);
ALTER TABLE ONLY public.judge_failures
    ADD CONSTRAINT pk_judge_failures PRIMARY KEY (judge_id, image_id);
ALTER TABLE ONLY public.judge_scores
    ADD CONSTRAINT pk_judge_scores PRIMARY KEY (judge_id, image_id, criterion_id);
ALTER TABLE ONLY public.judges
    ADD CONSTRAINT pk_judges PRIMARY KEY (id);
ALTER TABLE ONLY public.judgments
    ADD CONSTRAINT pk_judgments PRIMARY KEY (id);
ALTER TABLE ONLY public.places
    ADD CONSTRAINT pk_places PRIMARY KEY (id);
ALTER TABLE ONLY public.plans
    ADD CONSTRAINT pk_plans PRIMARY KEY (id);
ALTER TABLE ONLY public.prompt_references
    ADD CONSTRAINT pk_prompt_references PRIMARY KEY (id);
ALTER TABLE ONLY public.prompts
    ADD CONSTRAINT pk_prompts PRIMARY KEY (id);
ALTER TABLE ONLY public.protocol_versions
    ADD CONSTRAINT pk_protocol_versions PRIMARY KEY (id);
ALTER TABLE ONLY public.rater_tallies
    ADD CONSTRAINT pk_rater_tallies PRIMARY KEY (rater_id);
ALTER TABLE ONLY public.raters
    ADD CONSTRAINT pk_raters PRIMARY KEY (id);
ALTER TABLE ONLY public.recordings
    ADD CONSTRAINT pk_recordings PRIMARY KEY (key);
ALTER TABLE ONLY public.run_failures
    ADD CONSTRAINT pk_run_failures PRIMARY KEY (run_id, prompt_id, sample);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT pk_runs PRIMARY KEY (id);
ALTER TABLE ONLY public.slots
    ADD CONSTRAINT pk_slots PRIMARY KEY (id);
ALTER TABLE ONLY public.study_identity
    ADD CONSTRAINT pk_study_identity PRIMARY KEY (uid);
ALTER TABLE ONLY public.system_tallies
    ADD CONSTRAINT pk_system_tallies PRIMARY KEY (system_id);
ALTER TABLE ONLY public.systems
    ADD CONSTRAINT pk_systems PRIMARY KEY (id);
ALTER TABLE ONLY public.trajectories
    ADD CONSTRAINT pk_trajectories PRIMARY KEY (system_id, prompt_id);
ALTER TABLE ONLY public.answers
    ADD CONSTRAINT uq_answers_judgment_id_criterion_id_question UNIQUE (judgment_id, criterion_id, question);
ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT uq_blocks_slot_id_rater_id UNIQUE (slot_id, rater_id);
ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT uq_blocks_token UNIQUE (token);
ALTER TABLE ONLY public.criteria
    ADD CONSTRAINT uq_criteria_prompt_id_key_version UNIQUE (prompt_id, key, version);
ALTER TABLE ONLY public.crowds
    ADD CONSTRAINT uq_crowds_token_hash UNIQUE (token_hash);
ALTER TABLE ONLY public.images
    ADD CONSTRAINT uq_images_prompt_id_system_id_sample UNIQUE (prompt_id, system_id, sample);
ALTER TABLE ONLY public.invites
    ADD CONSTRAINT uq_invites_token_hash UNIQUE (token_hash);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT uq_items_block_id_position UNIQUE (block_id, "position");
ALTER TABLE ONLY public.items
    ADD CONSTRAINT uq_items_token UNIQUE (token);
ALTER TABLE ONLY public.judges
    ADD CONSTRAINT uq_judges_name UNIQUE (name);
ALTER TABLE ONLY public.judgments
    ADD CONSTRAINT uq_judgments_image_id_rater_id_sitting_item_id_revision UNIQUE (image_id, rater_id, sitting, item_id, revision);
ALTER TABLE ONLY public.judgments
    ADD CONSTRAINT uq_judgments_uid UNIQUE (uid);
ALTER TABLE ONLY public.places
    ADD CONSTRAINT uq_places_slot_id_rater_id UNIQUE (slot_id, rater_id);
ALTER TABLE ONLY public.prompts
    ADD CONSTRAINT uq_prompts_key UNIQUE (key);
ALTER TABLE ONLY public.raters
    ADD CONSTRAINT uq_raters_name UNIQUE (name);
ALTER TABLE ONLY public.raters
    ADD CONSTRAINT uq_raters_worker UNIQUE (worker);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT uq_runs_step_name UNIQUE (step, name);
ALTER TABLE ONLY public.slots
    ADD CONSTRAINT uq_slots_plan_id_wave_prompt_id UNIQUE (plan_id, wave, prompt_id);
ALTER TABLE ONLY public.systems
    ADD CONSTRAINT uq_systems_name UNIQUE (name);
CREATE INDEX ix_blocks_progress ON public.blocks USING btree (rater_id, completed_at);
CREATE INDEX ix_blocks_seen ON public.blocks USING btree (prompt_id, rater_id);
CREATE INDEX ix_images_system_id ON public.images USING btree (system_id);
CREATE INDEX ix_invites_rater_id ON public.invites USING btree (rater_id);
CREATE INDEX ix_judgments_flagged ON public.judgments USING btree (item_id) WHERE (flag <> ''::text);
CREATE INDEX ix_judgments_item_id ON public.judgments USING btree (item_id);
CREATE INDEX ix_judgments_rater_id ON public.judgments USING btree (rater_id);
CREATE INDEX ix_places_block_id ON public.places USING btree (block_id);
CREATE INDEX ix_places_held ON public.places USING btree (rater_id, free_at);
CREATE INDEX ix_places_open ON public.places USING btree (plan_id, slot_id, free_at) WHERE (free_at IS NOT NULL);
CREATE INDEX ix_prompt_references_prompt_id ON public.prompt_references USING btree (prompt_id);
CREATE INDEX ix_slots_prompt_id ON public.slots USING btree (prompt_id);
CREATE UNIQUE INDEX uq_criteria_generic ON public.criteria USING btree (key, version) WHERE (prompt_id IS NULL);
CREATE UNIQUE INDEX uq_plans_current_task ON public.plans USING btree (task) WHERE (status <> 'replaced'::text);
CREATE TRIGGER adjudications_no_change BEFORE DELETE OR UPDATE OR TRUNCATE ON public.adjudications FOR EACH STATEMENT EXECUTE FUNCTION public.forbid_change();
CREATE TRIGGER answers_no_change BEFORE DELETE OR UPDATE OR TRUNCATE ON public.answers FOR EACH STATEMENT EXECUTE FUNCTION public.forbid_change();
CREATE TRIGGER events_no_change BEFORE DELETE OR UPDATE OR TRUNCATE ON public.events FOR EACH STATEMENT EXECUTE FUNCTION public.forbid_change();
CREATE TRIGGER judgments_no_change BEFORE DELETE OR UPDATE OR TRUNCATE ON public.judgments FOR EACH STATEMENT EXECUTE FUNCTION public.forbid_change();
ALTER TABLE ONLY public.adjudications
    ADD CONSTRAINT fk_adjudications_criterion_id FOREIGN KEY (criterion_id) REFERENCES public.criteria(id);
ALTER TABLE ONLY public.adjudications
    ADD CONSTRAINT fk_adjudications_image_id FOREIGN KEY (image_id) REFERENCES public.images(id);
ALTER TABLE ONLY public.answers
    ADD CONSTRAINT fk_answers_criterion_id FOREIGN KEY (criterion_id) REFERENCES public.criteria(id);
ALTER TABLE ONLY public.answers
    ADD CONSTRAINT fk_answers_judgment_id FOREIGN KEY (judgment_id) REFERENCES public.judgments(id);
ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT fk_blocks_prompt_id FOREIGN KEY (prompt_id) REFERENCES public.prompts(id);
ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT fk_blocks_rater_id FOREIGN KEY (rater_id) REFERENCES public.raters(id);
ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT fk_blocks_slot_id FOREIGN KEY (slot_id) REFERENCES public.slots(id);
ALTER TABLE ONLY public.criteria
    ADD CONSTRAINT fk_criteria_prompt_id FOREIGN KEY (prompt_id) REFERENCES public.prompts(id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT fk_events_plan_id FOREIGN KEY (plan_id) REFERENCES public.plans(id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT fk_events_rater_id FOREIGN KEY (rater_id) REFERENCES public.raters(id);
ALTER TABLE ONLY public.gold_answers
    ADD CONSTRAINT fk_gold_answers_criterion_id FOREIGN KEY (criterion_id) REFERENCES public.criteria(id);
ALTER TABLE ONLY public.gold_answers
    ADD CONSTRAINT fk_gold_answers_image_id FOREIGN KEY (image_id) REFERENCES public.images(id);
ALTER TABLE ONLY public.images
    ADD CONSTRAINT fk_images_file_sha256 FOREIGN KEY (file_sha256) REFERENCES public.files(sha256);
ALTER TABLE ONLY public.images
    ADD CONSTRAINT fk_images_prompt_id FOREIGN KEY (prompt_id) REFERENCES public.prompts(id);
ALTER TABLE ONLY public.images
    ADD CONSTRAINT fk_images_system_id FOREIGN KEY (system_id) REFERENCES public.systems(id);
ALTER TABLE ONLY public.invites
    ADD CONSTRAINT fk_invites_rater_id FOREIGN KEY (rater_id) REFERENCES public.raters(id);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT fk_items_block_id FOREIGN KEY (block_id) REFERENCES public.blocks(id);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT fk_items_image_id FOREIGN KEY (image_id) REFERENCES public.images(id);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT fk_items_other_image_id FOREIGN KEY (other_image_id) REFERENCES public.images(id);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT fk_items_reference_id FOREIGN KEY (reference_id) REFERENCES public.prompt_references(id);
ALTER TABLE ONLY public.judge_failures
    ADD CONSTRAINT fk_judge_failures_image_id FOREIGN KEY (image_id) REFERENCES public.images(id);
ALTER TABLE ONLY public.judge_failures
    ADD CONSTRAINT fk_judge_failures_judge_id FOREIGN KEY (judge_id) REFERENCES public.judges(id);
ALTER TABLE ONLY public.judge_scores
    ADD CONSTRAINT fk_judge_scores_criterion_id FOREIGN KEY (criterion_id) REFERENCES public.criteria(id);
ALTER TABLE ONLY public.judge_scores
    ADD CONSTRAINT fk_judge_scores_image_id FOREIGN KEY (image_id) REFERENCES public.images(id);
ALTER TABLE ONLY public.judge_scores
    ADD CONSTRAINT fk_judge_scores_judge_id FOREIGN KEY (judge_id) REFERENCES public.judges(id);
ALTER TABLE ONLY public.judgments
    ADD CONSTRAINT fk_judgments_image_id FOREIGN KEY (image_id) REFERENCES public.images(id);
ALTER TABLE ONLY public.judgments
    ADD CONSTRAINT fk_judgments_item_id FOREIGN KEY (item_id) REFERENCES public.items(id);
ALTER TABLE ONLY public.judgments
    ADD CONSTRAINT fk_judgments_rater_id FOREIGN KEY (rater_id) REFERENCES public.raters(id);
ALTER TABLE ONLY public.judgments
    ADD CONSTRAINT fk_judgments_same_as_id FOREIGN KEY (same_as_id) REFERENCES public.images(id);
ALTER TABLE ONLY public.places
    ADD CONSTRAINT fk_places_block_id FOREIGN KEY (block_id) REFERENCES public.blocks(id);
ALTER TABLE ONLY public.places
    ADD CONSTRAINT fk_places_plan_id FOREIGN KEY (plan_id) REFERENCES public.plans(id);
ALTER TABLE ONLY public.places
    ADD CONSTRAINT fk_places_rater_id FOREIGN KEY (rater_id) REFERENCES public.raters(id);
ALTER TABLE ONLY public.places
    ADD CONSTRAINT fk_places_slot_id FOREIGN KEY (slot_id) REFERENCES public.slots(id);
ALTER TABLE ONLY public.prompt_references
    ADD CONSTRAINT fk_prompt_references_file_sha256 FOREIGN KEY (file_sha256) REFERENCES public.files(sha256);
ALTER TABLE ONLY public.prompt_references
    ADD CONSTRAINT fk_prompt_references_prompt_id FOREIGN KEY (prompt_id) REFERENCES public.prompts(id);
ALTER TABLE ONLY public.prompt_references
    ADD CONSTRAINT fk_prompt_references_system_id FOREIGN KEY (system_id) REFERENCES public.systems(id);
ALTER TABLE ONLY public.rater_tallies
    ADD CONSTRAINT fk_rater_tallies_rater_id FOREIGN KEY (rater_id) REFERENCES public.raters(id);
ALTER TABLE ONLY public.raters
    ADD CONSTRAINT fk_raters_crowd_id FOREIGN KEY (crowd_id) REFERENCES public.crowds(id);
ALTER TABLE ONLY public.run_failures
    ADD CONSTRAINT fk_run_failures_prompt_id FOREIGN KEY (prompt_id) REFERENCES public.prompts(id);
ALTER TABLE ONLY public.run_failures
    ADD CONSTRAINT fk_run_failures_run_id FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.slots
    ADD CONSTRAINT fk_slots_plan_id FOREIGN KEY (plan_id) REFERENCES public.plans(id);
ALTER TABLE ONLY public.slots
    ADD CONSTRAINT fk_slots_prompt_id FOREIGN KEY (prompt_id) REFERENCES public.prompts(id);
ALTER TABLE ONLY public.system_tallies
    ADD CONSTRAINT fk_system_tallies_system_id FOREIGN KEY (system_id) REFERENCES public.systems(id);
ALTER TABLE ONLY public.trajectories
    ADD CONSTRAINT fk_trajectories_prompt_id FOREIGN KEY (prompt_id) REFERENCES public.prompts(id);
ALTER TABLE ONLY public.trajectories
    ADD CONSTRAINT fk_trajectories_system_id FOREIGN KEY (system_id) REFERENCES public.systems(id);
