"""Invented rows under the column names and spellings of portals. Each is a theft on 14 March 2023."""

import pandas as pd
import pytest

PORTALS = {
    "Los Angeles": (
        "DR_NO,Date Rptd,DATE OCC,TIME OCC,AREA,AREA NAME,Rpt Dist No,Part 1-2,Crm Cd,Crm Cd Desc,Vict Age,"
        "Premis Cd,Premis Desc,Weapon Desc,Status Desc,Crm Cd 1,LOCATION,Cross Street,LAT,LON",
        "231234567,03/16/2023 12:00:00 AM,03/14/2023 12:00:00 AM,0905,07,Wilshire,0784,1,440,THEFT,31,"
        "101,STREET,,Invest Cont,440,100 ELM      ST,OAK AV,34.04,-118.35",
        ("09:05", -118.35, 34.04, "100 ELM ST", "STREET", {"Crm Cd", "Crm Cd 1", "Part 1-2"}),
    ),
    "New York": (
        "CMPLNT_NUM,CMPLNT_FR_DT,CMPLNT_FR_TM,CMPLNT_TO_DT,CMPLNT_TO_TM,ADDR_PCT_CD,RPT_DT,KY_CD,OFNS_DESC,PD_DESC,"
        "LAW_CAT_CD,BORO_NM,LOC_OF_OCCUR_DESC,PREM_TYP_DESC,X_COORD_CD,Y_COORD_CD,Latitude,Longitude,Lat_Lon",
        '2651,03/14/2023,21:05:00,03/15/2023,07:00:00,14,03/17/2023,341,THEFT,"LARCENY,PETIT",MISDEMEANOR,'
        'MANHATTAN,(null),STREET,"988,000","212,000",40.75,-73.98,"(40.75, -73.98)"',
        ("21:05", -73.98, 40.75, None, "STREET", {"KY_CD", "PD_DESC", "LAW_CAT_CD"}),
    ),
    "Seattle": (
        "Report Number,Offense ID,Offense Start DateTime,Offense End DateTime,Report DateTime,Group A B,"
        "Crime Against Category,Offense Parent Group,Offense,Offense Code,Precinct,Beat,MCPP,100 Block Address,"
        "Longitude,Latitude",
        "2023-070001,4123,03/14/2023 09:05:00 PM,03/15/2023 01:00:00 AM,03/15/2023 08:00:00 AM,A,PROPERTY,THEFT,"
        "Shoplifting,23C,W,Q1,MAGNOLIA,1XX BLOCK OF ELM ST,-122.38,47.65",
        ("21:05", -122.38, 47.65, "1XX BLOCK OF ELM ST", None, {"Offense", "Crime Against Category"}),
    ),
    "Seattle, from 2025": (
        "Report Number,Report DateTime,Offense ID,Offense Date,NIBRS Group AB,Offense Sub Category,Block Address,"
        "Latitude,Longitude,Beat,Offense Category,NIBRS Offense Code Description",
        "2023-070001,2023 Mar 15 08:00:00 AM,4123,2023 Mar 14 09:05:00 PM,A,THEFT,1XX BLOCK OF ELM ST,"
        "47.65,-122.38,Q1,PROPERTY CRIME,Shoplifting",
        ("21:05", -122.38, 47.65, "1XX BLOCK OF ELM ST", None, {"Offense Category"}),
    ),
    "Philadelphia": (
        "the_geom,objectid,dc_dist,psa,dispatch_date_time,dispatch_date,dispatch_time,hour,dc_key,location_block,"
        "ucr_general,text_general_code,point_x,point_y,lat,lng",
        "0101000020E6,7,09,1,2023-03-15 01:05:00+00,2023-03-14,21:05:00,21,202309001,100 BLOCK ELM ST,"
        "600,Theft,-75.16,39.95,39.95,-75.16",
        ("21:05", -75.16, 39.95, "100 BLOCK ELM ST", None, {"ucr_general"}),
    ),
    "Toronto": (
        "OBJECTID,EVENT_UNIQUE_ID,REPORT_DATE,OCC_DATE,REPORT_YEAR,REPORT_MONTH,REPORT_DAY,REPORT_HOUR,OCC_YEAR,"
        "OCC_MONTH,OCC_DAY,OCC_DOY,OCC_DOW,OCC_HOUR,DIVISION,LOCATION_TYPE,PREMISES_TYPE,UCR_CODE,OFFENCE,"
        "MCI_CATEGORY,HOOD_158,LONG_WGS84,LAT_WGS84,x,y",
        "1,GO-2023123,2023/03/16 04:00:00+00,2023/03/14 04:00:00+00,2023,March,16,8,2023,March,14,73,Tuesday   ,21,"
        "D51,Single Home,House,2130,Theft Over,Theft,168,-79.37,43.65,-8835000,5411000",
        ("21:00", -79.37, 43.65, None, "House", {"UCR_CODE", "OFFENCE"}),
    ),
    "Toronto, through the hub": (
        "REPORT_DATE,OCC_DATE,REPORT_HOUR,OCC_HOUR,MCI_CATEGORY,LONG_WGS84,LAT_WGS84",
        "3/16/2023 5:00:00 AM,3/14/2023 5:00:00 AM,8,21,Theft,-79.37,43.65\n"
        "3/17/2023 5:00:00 AM,3/15/2023 5:00:00 AM,9,2,Theft,-79.37,43.65",
        ("21:00", -79.37, 43.65, None, None, set()),
    ),
    "Denver": (
        "incident_id,offense_id,offense_code,offense_type_id,offense_category_id,first_occurrence_date,"
        "last_occurrence_date,reported_date,incident_address,geo_x,geo_y,geo_lon,geo_lat,district_id,victim_count",
        "2023101,2023101239900,2399,theft-other,theft,3/14/2023 9:05:00 PM,3/15/2023 1:00:00 AM,"
        "3/15/2023 8:00:00 AM,100 ELM ST,3140000,1690000,-104.99,39.73,6,2",
        ("21:05", -104.99, 39.73, "100 ELM ST", None, {"offense_type_id", "offense_code"}),
    ),
    "Austin": (
        "Incident Number,Highest Offense Description,Highest Offense Code,Family Violence,Occurred Date Time,"
        "Occurred Date,Occurred Time,Report Date Time,Location Type,Address,Clearance Date,UCR Category,"
        "Category Description,X-coordinate,Y-coordinate,Latitude,Longitude",
        "20230731,THEFT,600,N,03/14/2023  21:05,03/14/2023,2105,03/15/2023  08:00,STREET,100 ELM ST,03/20/2023,"
        "23H,Larceny,3115000,3115000,30.27,-97.74",
        ("21:05", -97.74, 30.27, "100 ELM ST", "STREET", {"UCR Category", "Category Description"}),
    ),
    "Dallas": (
        "Incident Number w/year,Year of Incident,Call (911) Problem,Type of Incident,Type  Location,Incident Address,"
        "Beat,Date1 of Occurrence,Year1 of Occurrence,Month1 of Occurence,Day1 of the Week,Time1 of Occurrence,"
        "Date2 of Occurrence ,Time2 of Occurrence,Date of Report,Call Date Time,NIBRS Crime,NIBRS Crime Category,"
        "X Coordinate,Y Cordinate,Location1",
        "041234-2023,2023,09 - THEFT,THEFT OF PROP,Street,100 ELM ST,133,2023-03-14 00:00:00.0000000,2023,March,Tue,"
        "21:05,2023-03-15 00:00:00.0000000,01:00,2023-03-15 08:00:00.0000000,2023-03-15 07:50:00.0000000,SHOPLIFTING,"
        'THEFT,2490000.1,6970000.2,"100 ELM ST\nDALLAS, TX 75201\n(32.78, -96.8)"',
        ("21:05", -96.8, 32.78, "100 ELM ST", "Street", {"NIBRS Crime", "Type of Incident"}),
    ),
    "Atlanta": (
        "Report Number,Report Date,Occur Date,Occur Time,Possible Date,Possible Time,Beat,Location,"
        "Shift Occurence,Location Type,UCR Literal,UCR #,Neighborhood,NPU,Latitude,Longitude",
        "230730001,2023-03-16,2023-03-14,2105,2023-03-15,0100,511,100 ELM ST NW,Evening Watch,13,THEFT,0640,"
        "Downtown,M,33.76,-84.39",
        ("21:05", -84.39, 33.76, "100 ELM ST NW", "13", {"UCR #"}),
    ),
    "Montreal": (
        "CATEGORIE,DATE,QUART,PDQ,X,Y,LONGITUDE,LATITUDE",
        "Theft,2023-03-14,soir,30,294904.159,5047549.0,-73.63,45.57",
        ("00:00", -73.63, 45.57, None, None, set()),
    ),
    "Mexico City": (
        "anio_inicio,mes_inicio,fecha_inicio,hora_inicio,anio_hecho,mes_hecho,fecha_hecho,hora_hecho,delito,"
        "categoria_delito,colonia_hecho,alcaldia_hecho,latitud,longitud",
        "2023,Marzo,2023-03-16,08:00:00,2023,Marzo,2023-03-14,21:05:00,ROBO DE OBJETOS,THEFT,CENTRO,CUAUHTEMOC,"
        "19.43,-99.13",
        ("21:05", -99.13, 19.43, None, None, {"delito"}),
    ),
    "Sao Paulo": (
        "NUM_BO;ANO_BO;DATA_REGISTRO;DATA_OCORRENCIA_BO;HORA_OCORRENCIA_BO;DESCR_TIPOLOCAL;BAIRRO;LOGRADOURO;"
        "NUMERO_LOGRADOURO;LATITUDE;LONGITUDE;RUBRICA;NATUREZA_APURADA;MES_ESTATISTICA;ANO_ESTATISTICA",
        "AB1234;2023;16/03/2023;14/03/2023;21:05:00;Via Pública;SÉ;RUA DAS FLORES;10;-23,55;-46,63;"
        "Furto (art. 155);THEFT;3;2023",
        ("21:05", -46.63, -23.55, "RUA DAS FLORES", "Via Pública", {"RUBRICA"}),
    ),
    "South Australia": (
        "Reported Date,Suburb - Incident,Postcode - Incident,Offence Level 1 Description,"
        "Offence Level 2 Description,Offence Level 3 Description,Offence count",
        "14/03/2023,ADELAIDE,5000,OFFENCES AGAINST PROPERTY,THEFT,Theft from shop,1",
        ("00:00", None, None, None, None, {"Offence Level 1 Description", "Offence Level 3 Description"}),
    ),
    "Cincinnati": (
        "INSTANCEID,INCIDENT_NO,DATE_REPORTED,DATE_FROM,DATE_TO,UCR,OFFENSE,LOCATION,HOUR_FROM,HOUR_TO,ADDRESS_X,"
        "LONGITUDE_X,LATITUDE_X",
        "4B31,239001,03/16/2023 08:00:00 AM,03/14/2023 09:05:00 PM,03/15/2023 01:00:00 AM,600,THEFT,47-STREET,"
        "215,10,1XX ELM ST,-84.51,39.1",
        ("21:05", -84.51, 39.1, "1XX ELM ST", None, {"UCR"}),
    ),
    "Portland, open data": (
        "Address,CaseNumber,CrimeAgainst,Neighborhood,OccurDate,OccurTime,OffenseCategory,OffenseType,OpenDataLat,"
        "OpenDataLon,OpenDataX,OpenDataY,ReportDate,OffenseCount",
        "100 BLOCK OF ELM ST,23-1001,Property,Lents,3/14/2023,5,Theft,Shoplifting,45.48,-122.57,7670000,668000,"
        "3/16/2023,1\n200 BLOCK OF ELM ST,23-1002,Property,Lents,3/14/2023,1730,Theft,Shoplifting,45.48,-122.57,"
        "7670000,668000,3/16/2023,1",
        ("00:05", -122.57, 45.48, "100 BLOCK OF ELM ST", None, {"OffenseType", "CrimeAgainst"}),
    ),
    "ArcGIS, with milliseconds": (
        "X,Y,reportedDateTime,beginDate,offense,description,publicaddress,centergbsid,centerLong,centerLat",
        "-93.27,44.98,1678953600000,1678845900000,THEFT,Other Theft,0001XX ELM ST,17,-93.27,44.98",
        ("21:05", -93.27, 44.98, "0001XX ELM ST", None, {"description"}),
    ),
    "Raleigh": (
        "crime_category,crime_description,crime_type,reported_block_address,reported_date,latitude,longitude",
        "THEFT,Larceny/Shoplifting,CRIMES AGAINST PROPERTY,100 ELM ST,2023/03/15 01:05:00+00,35.78,-78.64",
        ("21:05", -78.64, 35.78, "100 ELM ST", None, {"crime_type", "crime_description"}),
    ),
    "Atlanta, newer": (
        "ReportDate,OccurredFromDate,Crime_Against,NIBRS_Offense,NIBRS_Bucket,StreetAddress,Latitude,Longitude",
        "3/16/2023 8:00:00 AM,3/14/2023 9:05:00 PM,Property,Shoplifting,Theft,100 ELM ST,33.76,-84.39",
        ("21:05", -84.39, 33.76, "100 ELM ST", None, {"NIBRS_Offense", "Crime_Against"}),
    ),
    "Los Angeles, NIBRS": (
        "date_rptd,date_occ,time_occ,totaloffensecount,nibr_code,nibr_description,premis_desc,hndrdth_loc_chk,"
        "hndrdth_lat,hndrdth_lon",
        "2023-03-16T00:00:00.000,2023-03-14T00:00:00.000,2105,2,23H,Theft,STREET,100 ELM ST,34.04,-118.35",
        ("21:05", -118.35, 34.04, "100 ELM ST", "STREET", {"nibr_code"}),
    ),
    "Buenos Aires": (
        "id-mapa,anio,fecha,franja,tipo,barrio,latitud,longitud,cantidad",
        "1,2023,2023-03-14,21,Theft,PALERMO,-34.58,-58.42,1",
        ("21:00", -58.42, -34.58, None, None, set()),
    ),
    "A 24-hour clock and a hundred block": (
        "Date,Time_24HR,100 BLOCK ADDR,UCR_1_Category,UCR_1_Description",
        "03/14/2023,2105,1XX ELM ST,THEFT,LARCENY 6",
        ("21:05", None, None, "1XX ELM ST", None, {"UCR_1_Description"}),
    ),
    "Unheard-of names": (
        "ref,logged,what,whereabouts",
        "A1,14 Mar 2023 9:05pm,Theft,POINT (174.76 -36.85)",
        ("21:05", 174.76, -36.85, None, None, set()),
    ),
}  # fmt: skip


@pytest.mark.parametrize("portal", PORTALS)
def test_columns_are_chosen_as_an_analyst_would(read, portal):
    header, rows, (clock, longitude, latitude, address, premise, restating) = PORTALS[portal]
    incidents = read(header, rows)
    row = incidents.table.iloc[0].astype(object).where(lambda cells: cells.notna(), None)
    assert row["time"] == pd.Timestamp(f"2023-03-14 {clock}")
    assert (row["longitude"], row["latitude"]) == (longitude, latitude)
    assert (row["type"].lower(), row.get("address"), row.get("premise")) == ("theft", address, premise)
    assert restating <= set(incidents.quality.restating_columns)
    assert incidents.weights[0] == 1


@pytest.mark.parametrize(
    ("portal", "areas"),
    [
        ("Los Angeles", ("AREA", "AREA NAME", "Rpt Dist No")),
        ("New York", ("ADDR_PCT_CD", "BORO_NM")),
        ("Atlanta", ("Beat", "Neighborhood", "NPU")),
        ("Mexico City", ("colonia_hecho", "alcaldia_hecho")),
    ],
)
def test_area_columns(read, portal, areas):
    assert read(*PORTALS[portal][:2]).quality.area_columns == areas


def test_a_choice_is_stated_and_can_be_overridden(read):
    header, rows, _ = PORTALS["Denver"]
    notes = " ".join(read(header, rows).quality.notes)
    assert "taken from 'first_occurrence_date', not from 'reported_date'" in notes
    assert "taken from 'offense_category_id', not from 'offense_type_id'" in notes
    table = read(
        header, rows, columns={"time": "Reported Date", "type": "offense_type_id", "address": None}
    ).table
    assert (table["time"][0], table["type"][0]) == (pd.Timestamp("2023-03-15 08:00"), "theft-other")
    assert "address" not in table


def test_neither_a_premise_nor_a_restating_column_stands_in_for_a_missing_type(read):
    incidents = read(
        "Date,IUCR,Description,Location Description,location_type", "2023-03-14,0820,RETAIL THEFT,STORE,shop"
    )
    assert "type" not in incidents.table
