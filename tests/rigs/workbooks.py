"""Workbooks from rows of cells, by the name of their sheet."""

import io
from datetime import date, datetime, time

import openpyxl
import xlwt


def xlsx(sheets, finish=lambda book: None):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    finish(book)
    book.save(out)
    return out.getvalue()


def xls(sheets):
    book, out = xlwt.Workbook(), io.BytesIO()
    formats = {date: "DD.MM.YY", datetime: "DD.MM.YY hh:mm", time: "hh:mm"}
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for line, row in enumerate(rows):
            for place, cell in enumerate(row):
                sheet.write(line, place, cell, xlwt.easyxf(num_format_str=formats.get(type(cell), "General")))
    book.save(out)
    return out.getvalue()
