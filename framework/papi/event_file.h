/* Files that define presets and user events; see PAPI_derived_event_files(5). */
#ifndef QP_PAPI_EVENT_FILE_H
#define QP_PAPI_EVENT_FILE_H

/* A bad line is reported on stderr, with its number, and skipped. A file that cannot be read is
 * reported too, and gives PAPI_ESYS. Both need the lock. */
int qp_papi_load_event_file(const char *path);

/* Those that PAPI_CSV_EVENT_FILE and PAPI_USER_EVENTS_FILE name. */
int qp_papi_load_event_files(void);

#endif
