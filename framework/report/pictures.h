/* The data behind the pictures of the HTML page, cut down to what a screen can show. */
#ifndef QP_PICTURES_H
#define QP_PICTURES_H

#include "framework/report/analysis.h"

/* Merges the analysis, and writes the members "plots", "heat" and "matrix" of a JSON object. */
void qp_write_pictures(struct qp_json *json, struct qp_analysis *analysis);

#endif
