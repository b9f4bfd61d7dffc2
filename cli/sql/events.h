// An analysis as a read-only SQLite database: the virtual table `events`, and functions for it.
#pragma once

#include "query/analysis.h"

#include <sqlite3.h>

struct sql_session;

// `events` holds what passes the filter. Both must outlive the session.
MUST_CHECK struct error *sql_session_create(struct analysis *analysis, const char *filter,
                                            struct sql_session **out);
void sql_session_destroy(struct sql_session *session);
DEFINE_CLEANUP(sql_session)

sqlite3 *sql_session_database(const struct sql_session *session);

// hex64, udec, ucmp, ult, ule, ugt, uge and label.
void sql_add_functions(sqlite3 *database, struct analysis *analysis);
